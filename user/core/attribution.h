/*
 * Giving a census's blocks their sites. The few that a trace has seen speak for the others of their
 * shape: the same holder, type and size class. docs/causes.md says which samples are believed.
 */
#pragma once

#include "core/samples.h"

struct nmt_evidence {
    const struct nmt_blocks *blocks;
    /* The rest is only for bursts. Without `samples`, every block is known to be its site's. */
    const struct nmt_samples *samples;
    double least_seen; /* bounds on the share of all allocations that were sampled */
    double most_seen;
};

/* `elapsed` is how long the program has been sampled. */
struct nmt_evidence nmt_evidence_of_samples(const struct nmt_samples *samples, uint64_t elapsed);

/* Sets the sites of each group, with the account's ids in `site_ref`. The census needs its blocks.
 */
void nmt_attribute(struct nmt_census *census, const struct nmt_evidence *evidence);
