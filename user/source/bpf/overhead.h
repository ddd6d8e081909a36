/* Estimating what the probes cost the target: traps a second, times the measured cost of one. */
#pragma once

#include "source/bpf/calibrate.h"

struct nmt_overhead {
    struct nmt_uprobe_programs programs;
    double budget; /* percent of one core */
    uint64_t window_start;
    uint64_t traps;
    uint64_t stepped_traps;
    GThread *calibration;
    int calibrated; /* atomic */
    struct nmt_trap_cost cost;
};

static inline void nmt_overhead_count(struct nmt_overhead *overhead, const struct nmt_event *event)
{
    overhead->traps += event->traps;
    overhead->stepped_traps += event->stepped_traps;
}

/* If a window has just ended over the budget, its estimate in percent of one core; else 0. */
double nmt_overhead_check(struct nmt_overhead *overhead, uint64_t now);

void nmt_overhead_clear(struct nmt_overhead *overhead);
