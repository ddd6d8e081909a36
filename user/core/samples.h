/*
 * What bursts have seen of one program. Frees between them go unseen and addresses are reused, so a
 * sample is only a claim that the block at its address came from its site.
 */
#pragma once

#include "account/blocks.h"
#include "census/census.h"
#include "core/lingerers.h"

struct nmt_burst_tally {
    uint64_t bursts;
    uint64_t gaps; /* how often the probes were taken out */
    uint64_t probed_time;
    uint64_t cost;     /* to the target, as estimated */
    char failure[200]; /* why a burst could not begin; or empty */
};

void nmt_burst_tally_add(struct nmt_burst_tally *sum, const struct nmt_burst_tally *part);

struct nmt_samples {
    struct nmt_blocks *blocks;
    struct nmt_blocks *touches; /* pages that were brought in; their size is 0 */
    struct nmt_blocks *births;  /* a language's objects, which may be in no block of malloc's */
    GHashTable *deaths;         /* by nmt_sample_key: how many are known to be gone */
    uint64_t count;             /* of all allocations that were seen */
    unsigned halvings;          /* each dropped half of the samples, to bound their memory */
    struct nmt_lingerers *lingerers;
    struct nmt_burst_tally tally;
};

/* Samples of one site and size class share their fate. */
static inline void *nmt_sample_key(uint32_t site, uint64_t size)
{
    return GSIZE_TO_POINTER((uint64_t)site * NMT_CENSUS_CLASSES + nmt_census_class_of(size));
}

struct nmt_samples *nmt_samples_new(void);
void nmt_samples_free(struct nmt_samples *samples);

/* Each replaces any earlier sample at its address. */
void nmt_samples_add_block(struct nmt_samples *samples, const struct nmt_block *block);
void nmt_samples_add_touch(struct nmt_samples *samples, const struct nmt_block *page);
/* `address` is that of the object or of its block. Its end is never seen. */
void nmt_samples_add_birth(struct nmt_samples *samples, uint64_t address, uint64_t time,
                           uint32_t site);
void nmt_samples_release(struct nmt_samples *samples, uint64_t address, uint64_t time);

/* The birth of the object that a census has found at `place`, unless something later was seen. */
const struct nmt_block *nmt_samples_last_birth(const struct nmt_samples *samples,
                                               const struct nmt_census_place *place);

/* Buries those that the census, which must have its blocks, shows to be gone. */
void nmt_samples_check(struct nmt_samples *samples, const struct nmt_census *census);

/* What a census's blocks get their sites from. */
struct nmt_evidence {
    const struct nmt_blocks *blocks;
    /* The rest is only for bursts. Without `samples`, every block is known to be its site's. */
    const struct nmt_samples *samples;
    double least_seen; /* bounds on the share of all allocations that were sampled */
    double most_seen;
};

/* `elapsed` is how long the program has been sampled. */
struct nmt_evidence nmt_evidence_of_samples(const struct nmt_samples *samples, uint64_t elapsed);
