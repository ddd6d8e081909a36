#include "snapshot/timeline.h"

#include "snapshot/strings.h"

struct nmt_timeline nmt_timeline_new(void)
{
    return (struct nmt_timeline){g_array_new(FALSE, TRUE, sizeof(struct nmt_interval_info)),
                                 g_array_new(FALSE, TRUE, sizeof(struct nmt_group_info)),
                                 g_array_new(FALSE, TRUE, sizeof(struct nmt_timed_info))};
}

void nmt_timeline_clear(struct nmt_timeline *timeline)
{
    g_array_unref(timeline->intervals);
    g_array_unref(timeline->rows);
    g_array_unref(timeline->events);
}

void nmt_timeline_add(struct nmt_timeline *timeline, const struct nmt_interval_info *interval,
                      const struct nmt_group_info *rows)
{
    struct nmt_interval_info copy = *interval;

    copy.first_row = timeline->rows->len;
    g_array_append_val(timeline->intervals, copy);
    g_array_append_vals(timeline->rows, rows, copy.row_count);
}

void nmt_timeline_copy(struct nmt_timeline *timeline, GStringChunk *strings,
                       const struct nmt_timeline *source, guint index)
{
    const struct nmt_interval_info *interval = nmt_timeline_interval(source, index);
    guint first = timeline->rows->len;

    nmt_timeline_add(timeline, interval,
                     interval->row_count ? nmt_interval_row(source, interval, 0) : NULL);
    for (guint i = first; i < timeline->rows->len; i++) {
        struct nmt_group_info *row = &g_array_index(timeline->rows, struct nmt_group_info, i);

        row->name = nmt_snapshot_string(strings, row->name);
    }
}

static void add_traffic(struct nmt_traffic *sum, const struct nmt_traffic *part)
{
    sum->allocations += part->allocations;
    sum->allocated_bytes += part->allocated_bytes;
    sum->moves += part->moves;
    sum->moved_bytes += part->moved_bytes;
}

struct nmt_traffic nmt_activity_traffic(const struct nmt_activity *activity)
{
    struct nmt_traffic sum = {0};

    for (unsigned band = 0; band < NMT_BAND_COUNT; band++)
        add_traffic(&sum, &activity->bands[band]);
    return sum;
}

void nmt_usage_keep_peaks(struct nmt_usage *usage, const struct nmt_usage *earlier)
{
    if (earlier->malloc.peak_bytes > usage->malloc.peak_bytes) {
        usage->malloc.peak_bytes = earlier->malloc.peak_bytes;
        usage->malloc.peak_count = earlier->malloc.peak_count;
    }
    usage->mmap.peak_committed = MAX(usage->mmap.peak_committed, earlier->mmap.peak_committed);
}

/* Stretches the last interval of `merged` back over one that came before it. */
static void absorb(struct nmt_timeline *merged, const struct nmt_timeline *source,
                   const struct nmt_interval_info *earlier)
{
    struct nmt_interval_info *last =
        &g_array_index(merged->intervals, struct nmt_interval_info, merged->intervals->len - 1);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

    last->start = earlier->start;
    nmt_usage_keep_peaks(&last->total, &earlier->total);
    for (unsigned band = 0; band < NMT_BAND_COUNT; band++)
        add_traffic(&last->activity.bands[band], &earlier->activity.bands[band]);
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++) {
        last->activity.counts[kind] += earlier->activity.counts[kind];
        last->activity.bytes[kind] += earlier->activity.bytes[kind];
    }
    for (uint32_t i = 0; i < last->row_count; i++)
        g_hash_table_insert(by_name, (void *)nmt_interval_row(merged, last, i)->name,
                            GUINT_TO_POINTER(i + 1));
    for (uint32_t i = 0; i < earlier->row_count; i++) {
        const struct nmt_group_info *row = nmt_interval_row(source, earlier, i);
        guint ref = GPOINTER_TO_UINT(g_hash_table_lookup(by_name, row->name));

        if (!ref) {
            struct nmt_group_info gone = {.name = row->name};

            g_array_append_val(merged->rows, gone);
            ref = ++last->row_count;
        }
        nmt_usage_keep_peaks(
            &g_array_index(merged->rows, struct nmt_group_info, last->first_row + ref - 1).usage,
            &row->usage);
    }
}

void nmt_timeline_thin(struct nmt_timeline *timeline, guint most)
{
    guint count = timeline->intervals->len;
    if (count <= most)
        return;

    /* Intervals that end in the same stretch of time become one, so old and new are alike. */
    uint64_t start = nmt_timeline_interval(timeline, 0)->end;
    uint64_t stretch = (nmt_timeline_interval(timeline, count - 1)->end - start) / most + 1;
    struct nmt_timeline merged = nmt_timeline_new();
    for (guint first = 0, last = 0; first < count; first = ++last) {
        uint64_t slot = (nmt_timeline_interval(timeline, first)->end - start) / stretch;

        while (last + 1 < count &&
               (nmt_timeline_interval(timeline, last + 1)->end - start) / stretch == slot)
            last++;
        const struct nmt_interval_info *kept = nmt_timeline_interval(timeline, last);
        nmt_timeline_add(&merged, kept,
                         kept->row_count ? nmt_interval_row(timeline, kept, 0) : NULL);
        for (guint i = last; i-- > first;)
            absorb(&merged, timeline, nmt_timeline_interval(timeline, i));
    }
    GArray *events = timeline->events;
    timeline->events = merged.events;
    merged.events = events;
    nmt_timeline_clear(timeline);
    *timeline = merged;
}
