#include "export/exports.h"

const char *const nmt_weight_names[] = {"auto",        "malloc",    "count",    "peak",
                                        "allocations", "allocated", "reserved", "committed",
                                        "resident",    "at-peak",   NULL};

static bool has_any_malloc(const struct nmt_snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->processes->len; i++)
        if (nmt_export_has_malloc(snapshot, snapshot->processes->pdata[i]))
            return true;
    return false;
}

enum nmt_weight nmt_weight_resolve(enum nmt_weight weight, const struct nmt_snapshot *snapshot)
{
    if (weight != NMT_WEIGHT_USUAL)
        return weight;
    return !nmt_snapshot_has(snapshot, NMT_FIGURE_BLOCKS) || !has_any_malloc(snapshot)
               ? NMT_WEIGHT_RESIDENT
               : NMT_WEIGHT_MALLOC;
}

enum nmt_weight nmt_weight_resolve_diff(enum nmt_weight weight, const struct nmt_diff *diff)
{
    enum nmt_weight old = nmt_weight_resolve(weight, diff->sides[NMT_OLD]);

    return old == nmt_weight_resolve(weight, diff->sides[NMT_NEW]) ? old : NMT_WEIGHT_RESIDENT;
}

uint64_t nmt_weight_of(enum nmt_weight resolved, const struct nmt_usage *usage)
{
    const uint64_t columns[] = {[NMT_WEIGHT_MALLOC] = usage->malloc.bytes,
                                [NMT_WEIGHT_COUNT] = usage->malloc.count,
                                [NMT_WEIGHT_PEAK] = usage->malloc.peak_bytes,
                                [NMT_WEIGHT_ALLOCATIONS] = usage->malloc.allocations,
                                [NMT_WEIGHT_ALLOCATED] = usage->malloc.allocated_bytes,
                                [NMT_WEIGHT_RESERVED] = nmt_usage_reserved(usage),
                                [NMT_WEIGHT_COMMITTED] = nmt_usage_committed(usage),
                                [NMT_WEIGHT_RESIDENT] = usage->resident,
                                [NMT_WEIGHT_AT_PEAK] = usage->at_peak.bytes};

    return columns[resolved];
}
