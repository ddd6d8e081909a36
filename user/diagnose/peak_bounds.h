/* What is not spared may have been at its highest at another moment than the whole process. */
#pragma once

#include "diagnose/peak.h"

struct nmt_bounds {
    uint64_t least;
    uint64_t most;
};

/* On the peak of what is not spared, with the old heap. They are equal if nothing is. */
struct nmt_bounds nmt_peak_bounds(nmt_ignored_t *ignored, const struct nmt_process_info *process,
                                  enum nmt_peak_kind kind);

/* Of a late attach: the most that was seen resident of the heap from before it. */
void nmt_peak_add_old_heap(struct nmt_breakdown *breakdown, enum nmt_side side,
                           const struct nmt_process_info *process);
