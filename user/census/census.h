/* Every live block of a process, grouped by its type and by what holds it. See docs/heap.md. */
#pragma once

#include "census/target.h"
#include "heap/block_list.h"
#include "heap/heap.h"
#include "snapshot/census.h"

struct nmt_census_options {
    bool is_wanted;     /* at the end of a trace, or by an inspection */
    bool peeks;         /* keep a sample of each group's text */
    bool keeps_blocks;  /* for nmt_census_place_of */
    uint64_t max_bytes; /* 0 for half of the target's `spare_memory` */
};

#define NMT_CENSUS_CLASSES 128
/* A smaller block counts as resident, and says nothing of who touched its pages. */
#define NMT_CENSUS_LARGE_BYTES (64 * NMT_KIB)
#define NMT_CENSUS_INDIRECT (UINT32_C(1) << 31)
#define NMT_CENSUS_OUTSIDE (NMT_NO_BLOCK - 1)

struct nmt_census {
    uint64_t started;
    uint64_t listed;             /* about when the blocks were */
    struct nmt_census_info info; /* its groups have no sites */
    GArray *heaps;               /* struct nmt_heap, without their span sets */
    GPtrArray *warnings;
    GStringChunk *strings;
    /* The rest only with `keeps_blocks`. */
    struct nmt_block_list *blocks;
    uint32_t *groups;                            /* by block, perhaps with NMT_CENSUS_INDIRECT */
    uint64_t (*class_bytes)[NMT_CENSUS_CLASSES]; /* resident, by group; the outside is last */
    GArray *resident;                            /* sealed span sets */
    GArray *outside;
};

/* Fails only if the process cannot be read at all. */
struct nmt_census *nmt_census_take(struct nmt_census_target *target,
                                   const struct nmt_census_options *options, GError **error);
void nmt_census_free(struct nmt_census *census);

void nmt_census_drop_blocks(struct nmt_census *census);

/* Words up to 256 bytes, and then four classes for each doubling. */
unsigned nmt_census_class_of(uint64_t size);

/* The block that holds an address. */
struct nmt_census_place {
    uint32_t group; /* or, with nothing else, NMT_CENSUS_OUTSIDE or NMT_NO_BLOCK */
    bool is_indirect;
    uint64_t start;
    uint64_t size;
    uint64_t resident;
};

struct nmt_census_place nmt_census_place_of(const struct nmt_census *census, uint64_t address);
