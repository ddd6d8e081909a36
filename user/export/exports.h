/* The formats that other tools read. docs/exports.md says what each holds. */
#pragma once

#include "export/report.h"

nmt_report_writer nmt_pprof_report, nmt_folded_report, nmt_openmetrics_report;
nmt_report_writer nmt_jfr_report, nmt_perfetto_report;
nmt_diff_writer nmt_pprof_diff, nmt_folded_diff;

/* Whether its malloc figures were measured. A trace that fell back to pages keeps what it had. */
static inline bool nmt_export_has_malloc(const struct nmt_snapshot *snapshot,
                                         const struct nmt_process_info *process)
{
    return snapshot->level == NMT_LEVEL_DETAIL || snapshot->level == NMT_LEVEL_SUMMARY ||
           process->total.malloc.allocations;
}

/* Whether figures need their process's name. Without it, two runs of a program compare. */
static inline bool nmt_export_names_processes(const struct nmt_snapshot *snapshot)
{
    return snapshot->is_system || snapshot->processes->len > 1;
}
