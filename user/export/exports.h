/* The formats that other tools read. docs/exports.md says what each holds. */
#pragma once

#include "export/report.h"

nmt_report_writer nmt_openmetrics_report;

/* Whether its malloc figures were measured. A trace that fell back to pages keeps what it had. */
static inline bool nmt_export_has_malloc(const struct nmt_snapshot *snapshot,
                                         const struct nmt_process_info *process)
{
    return snapshot->level == NMT_LEVEL_DETAIL || snapshot->level == NMT_LEVEL_SUMMARY ||
           process->total.malloc.allocations;
}
