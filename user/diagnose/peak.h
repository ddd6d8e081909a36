/* What was live at a process's peak. */
#pragma once

#include "diagnose/breakdown.h"

enum nmt_peak_kind {
    NMT_PEAK_OF_MALLOC,
    NMT_PEAK_WITH_MAPPINGS,
    NMT_PEAK_KIND_COUNT
};

nmt_measure *nmt_peak_measure(enum nmt_peak_kind kind);
struct nmt_amount nmt_peak_total(const struct nmt_process_info *process, enum nmt_peak_kind kind);

/* Whether its rows are those of the highest moment. A recording can go on past its last tables. */
static inline bool nmt_peak_is_known(const struct nmt_process_info *process)
{
    return process->peak.is_known &&
           process->total.at_peak.bytes >= process->total.malloc.peak_bytes;
}

/* Every program maps a little as it is loaded, so mappings count only if they add more than that.
 * Either process may be NULL. */
enum nmt_peak_kind nmt_peak_main_kind(const struct nmt_process_info *one,
                                      const struct nmt_process_info *other);

static inline uint64_t nmt_peak_time(const struct nmt_process_info *process,
                                     enum nmt_peak_kind kind)
{
    return kind == NMT_PEAK_OF_MALLOC ? process->peak.time : process->peak.time_with_mappings;
}

/* Where the rows are not known, the peak is one portion that says so. */
void nmt_peak_add(struct nmt_breakdown *breakdown, enum nmt_side side,
                  const struct nmt_process_info *process, enum nmt_peak_kind kind);

/* A new one, sorted. Either process may be NULL. */
struct nmt_breakdown *nmt_peak_breakdown(const struct nmt_process_info *old,
                                         const struct nmt_process_info *new,
                                         enum nmt_peak_kind kind);
