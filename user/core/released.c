#include "core/released.h"

#include "base/arithmetic.h"
#include "base/spans.h"
#include "base/vmas.h"

#define MIN_COMPACTED 256

struct release {
    uint64_t start;
    uint64_t end;
    uint64_t time;
};

struct nmt_released {
    GArray *releases;
    guint compacted_length;
};

struct nmt_released *nmt_released_new(void)
{
    struct nmt_released *released = g_new0(struct nmt_released, 1);

    released->releases = g_array_new(FALSE, FALSE, sizeof(struct release));
    return released;
}

void nmt_released_free(struct nmt_released *released)
{
    g_array_unref(released->releases);
    g_free(released);
}

static int compare_starts(const void *a, const void *b)
{
    return NMT_COMPARE(((const struct release *)a)->start, ((const struct release *)b)->start);
}

/* Overlapping ranges take the later time: it is safer to lose a page than to claim it. */
static void compact(struct nmt_released *released, uint64_t since)
{
    guint kept = 0;

    g_array_sort(released->releases, compare_starts);
    struct release *all = (struct release *)released->releases->data;
    for (guint i = 0; i < released->releases->len; i++) {
        if (all[i].time < since)
            continue;
        if (kept && all[i].start < all[kept - 1].end) {
            all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
            all[kept - 1].time = MAX(all[kept - 1].time, all[i].time);
        } else {
            all[kept++] = all[i];
        }
    }
    g_array_set_size(released->releases, kept);
    released->compacted_length = kept;
}

void nmt_released_add(struct nmt_released *released, uint64_t start, uint64_t end, uint64_t time,
                      const struct nmt_reading *last)
{
    struct release release = {start, end, time};

    if (start >= end)
        return;
    g_array_append_val(released->releases, release);
    if (released->releases->len >= MAX(MIN_COMPACTED, 2 * released->compacted_length))
        compact(released, last ? last->started : 0);
}

void nmt_released_apply(const struct nmt_released *released, struct nmt_reading *reading)
{
    g_autoptr(GArray) gone = nmt_spans_new();
    g_autoptr(GArray) untouched = nmt_spans_new();
    g_autoptr(GArray) before = reading->resident;
    uint64_t done = 0;

    for (guint i = 0; i < released->releases->len; i++) {
        const struct release *release = &g_array_index(released->releases, struct release, i);

        if (release->time >= reading->started)
            nmt_spans_add(gone, release->start, release->end);
    }
    nmt_spans_seal(gone);
    for (guint i = 0; i < gone->len; i++) {
        nmt_spans_add(untouched, done, g_array_index(gone, struct nmt_span, i).start);
        done = g_array_index(gone, struct nmt_span, i).end;
    }
    nmt_spans_add(untouched, done, UINT64_MAX);
    reading->resident = nmt_spans_intersect(before, untouched);
    for (guint i = 0; i < reading->vmas->len; i++) {
        struct nmt_vma *vma = &g_array_index(reading->vmas, struct nmt_vma, i);
        uint64_t lost = nmt_spans_measure(before, vma->start, vma->end) -
                        nmt_spans_measure(reading->resident, vma->start, vma->end);

        vma->resident = nmt_excess(vma->resident, lost);
    }
}
