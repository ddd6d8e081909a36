#include "export/moments.h"

#include <inttypes.h>

#include "snapshot/staleness.h"

struct nmt_timeline nmt_moments_of(const struct nmt_snapshot *snapshot,
                                   const struct nmt_process_info *process)
{
    const struct nmt_timeline *own = &process->timeline;

    if (own->intervals->len)
        return (struct nmt_timeline){.intervals = g_array_ref(own->intervals),
                                     .rows = g_array_ref(own->rows),
                                     .events = g_array_ref(own->events)};

    struct nmt_timeline timeline = nmt_timeline_new();
    /* The tables do not keep calls by size, and only their sum over the bands is exported. */
    struct nmt_interval_info whole = {
        .start = MIN(process->began, snapshot->duration),
        .end = snapshot->duration,
        .total = process->total,
        .activity.bands[0] = {.allocations = process->total.malloc.allocations,
                              .allocated_bytes = process->total.malloc.allocated_bytes},
        .row_count = process->categories->len};

    g_array_append_val(timeline.intervals, whole);
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);

        g_array_append_vals(timeline.rows,
                            &(struct nmt_group_info){category->name, category->usage}, 1);
    }
    g_array_append_vals(timeline.events, own->events->data, own->events->len);
    return timeline;
}

GPtrArray *nmt_moments_warnings(const struct nmt_process_info *process)
{
    const struct nmt_timeline *timeline = &process->timeline;
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    char *stale = nmt_process_stale_notice(process);
    uint64_t counted = 0;

    if (stale)
        g_ptr_array_add(warnings, stale);
    for (guint i = 0; i < process->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(g_array_index(process->warnings, const char *, i)));
    for (guint i = 0; i < timeline->intervals->len; i++)
        for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++)
            counted += nmt_timeline_interval(timeline, i)->activity.counts[kind];
    if (counted > timeline->events->len)
        g_ptr_array_add(warnings, g_strdup_printf("only %u of %" PRIu64 " timed events were kept",
                                                  timeline->events->len, counted));
    return warnings;
}
