#include "diagnose/peak.h"

#include "base/arithmetic.h"

#define LEAST_MAPPED NMT_MIB

static struct nmt_amount of_malloc(const struct nmt_usage *usage)
{
    return (struct nmt_amount){usage->at_peak.bytes, usage->at_peak.count};
}

static struct nmt_amount with_mappings(const struct nmt_usage *usage)
{
    return (struct nmt_amount){usage->at_peak.with_mappings, 0};
}

nmt_measure *nmt_peak_measure(enum nmt_peak_kind kind)
{
    return kind == NMT_PEAK_OF_MALLOC ? of_malloc : with_mappings;
}

struct nmt_amount nmt_peak_total(const struct nmt_process_info *process, enum nmt_peak_kind kind)
{
    const struct nmt_usage *total = &process->total;

    return kind == NMT_PEAK_OF_MALLOC
               ? (struct nmt_amount){total->malloc.peak_bytes, total->malloc.peak_count}
               : (struct nmt_amount){MAX(total->at_peak.with_mappings, total->malloc.peak_bytes),
                                     0};
}

static bool maps_much(const struct nmt_process_info *process)
{
    return process && nmt_excess(process->total.at_peak.with_mappings,
                                 process->total.malloc.peak_bytes) >= LEAST_MAPPED;
}

enum nmt_peak_kind nmt_peak_main_kind(const struct nmt_process_info *one,
                                      const struct nmt_process_info *other)
{
    return maps_much(one) || maps_much(other) ? NMT_PEAK_WITH_MAPPINGS : NMT_PEAK_OF_MALLOC;
}

void nmt_peak_add(struct nmt_breakdown *breakdown, enum nmt_side side,
                  const struct nmt_process_info *process, enum nmt_peak_kind kind)
{
    if (nmt_peak_is_known(process))
        nmt_breakdown_add_rows(breakdown, side, process, nmt_peak_measure(kind));
    else
        nmt_breakdown_add_other(breakdown, side, "A peak whose sites were not recorded",
                                nmt_peak_total(process, kind));
}

struct nmt_breakdown *nmt_peak_breakdown(const struct nmt_process_info *old,
                                         const struct nmt_process_info *new,
                                         enum nmt_peak_kind kind)
{
    struct nmt_breakdown *breakdown = nmt_breakdown_new(NULL);

    if (old)
        nmt_peak_add(breakdown, NMT_OLD, old, kind);
    if (new)
        nmt_peak_add(breakdown, NMT_NEW, new, kind);
    nmt_breakdown_sort(breakdown);
    return breakdown;
}
