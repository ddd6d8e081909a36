/* Takes readings on a thread of its own: one can take seconds, and the ring cannot wait. */
#pragma once

#include "core/reading.h"

struct nmt_sample {
    struct nmt_proc *proc;
    unsigned parts;
    uint64_t ticket;             /* the requester's, to know the answer by */
    struct nmt_reading *reading; /* NULL if it failed */
    uint64_t cost;               /* in CPU time */
    bool is_stuck; /* /proc did not answer, as while another thread keeps its mappings locked */
};

struct nmt_sampler;

struct nmt_sampler *nmt_sampler_new(GError **error);
/* Does not wait for a reading that is under way. */
void nmt_sampler_free(struct nmt_sampler *sampler);

void nmt_sampler_request(struct nmt_sampler *sampler, struct nmt_proc *proc, unsigned parts,
                         uint64_t ticket);

/* The next finished sample, or NULL. */
struct nmt_sample *nmt_sampler_take(struct nmt_sampler *sampler);
void nmt_sample_free(struct nmt_sample *sample);
