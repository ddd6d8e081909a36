/* The formats that other tools read. docs/exports.md says what each holds. */
#pragma once

#include "export/report.h"

nmt_report_writer nmt_pprof_report, nmt_folded_report, nmt_openmetrics_report;
nmt_report_writer nmt_jfr_report, nmt_perfetto_report;
nmt_diff_writer nmt_pprof_diff, nmt_folded_diff;

/*
 * Whether its malloc figures were measured: an allocator was probed, or at least a block was seen.
 * A trace that fell back to pages keeps what it had.
 */
static inline bool nmt_export_has_malloc(const struct nmt_snapshot *snapshot,
                                         const struct nmt_process_info *process)
{
    bool probes = nmt_snapshot_has(snapshot, NMT_FIGURE_BLOCKS);

    return (probes && process->allocators->len) || process->total.malloc.allocations;
}

/* The same for every side that has the process. */
static inline bool nmt_export_diff_has_malloc(const struct nmt_diff *diff,
                                              const struct nmt_process_diff *process)
{
    for (enum nmt_side side = NMT_OLD; side < NMT_SIDES; side++)
        if (process->sides[side] && !nmt_export_has_malloc(diff->sides[side], process->sides[side]))
            return false;
    return true;
}

/* Whether figures need their process's name. Without it, two runs of a program compare. */
static inline bool nmt_export_names_processes(const struct nmt_snapshot *snapshot)
{
    return snapshot->is_system || snapshot->processes->len > 1;
}
