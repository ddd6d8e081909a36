/* The probes of one burst. */
#pragma once

#include "proc/proc.h"
#include "source/bpf/prober.h"

struct nmt_burst_probes {
    GPtrArray *plans;   /* of the images that have an allocator; those own them */
    GPtrArray *images;  /* references, to go with the plans */
    GPtrArray *batches; /* what is in */
};

void nmt_burst_probes_init(struct nmt_burst_probes *probes);
void nmt_burst_probes_clear(struct nmt_burst_probes *probes);

/* Returns whether that changed the plans, in which case the probes have been removed. */
bool nmt_burst_probes_plan(struct nmt_burst_probes *probes, const GPtrArray *images,
                           const struct nmt_plan_options *options);

bool nmt_burst_probes_need_return_probes(const struct nmt_burst_probes *probes);

/* Unless `was_hit` is NULL, only the functions whose marks are set there get probes. */
bool nmt_burst_probes_place(struct nmt_burst_probes *probes, struct nmt_uprobe_programs programs,
                            const struct nmt_proc *proc, const volatile uint8_t *was_hit,
                            GError **error);

/*
 * Perf uprobes go one at a time, and the busy ones must not wait behind the rest. So of those,
 * unless `was_hit` is NULL, the ones that were never hit stay in, at no cost.
 */
void nmt_burst_probes_remove(struct nmt_burst_probes *probes, const volatile uint8_t *was_hit);
