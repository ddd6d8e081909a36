#include "export/moments.h"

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
