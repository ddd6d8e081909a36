#include "base/spans.h"

#include <stdlib.h>

#include "base/arithmetic.h"

GArray *nmt_spans_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct nmt_span));
}

void nmt_spans_add(GArray *spans, uint64_t start, uint64_t end)
{
    struct nmt_span span = {.start = start, .end = end};

    if (start >= end)
        return;
    if (spans->len && g_array_index(spans, struct nmt_span, spans->len - 1).end == start)
        g_array_index(spans, struct nmt_span, spans->len - 1).end = end;
    else
        g_array_append_val(spans, span);
}

/* The largest sets come in order but for their end, so only that is sorted, and then merged in. */
static void sort(struct nmt_span *all, guint count)
{
    guint head = 1;

    while (head < count && all[head - 1].start <= all[head].start)
        head++;
    if (head >= count)
        return;
    guint tail = count - head;
    qsort(all + head, tail, sizeof(*all), nmt_compare_words);
    g_autofree struct nmt_span *rest = g_memdup2(all + head, tail * sizeof(*all));
    while (tail)
        all[--count] =
            head && all[head - 1].start > rest[tail - 1].start ? all[--head] : rest[--tail];
}

void nmt_spans_seal(GArray *spans)
{
    struct nmt_span *all = (struct nmt_span *)spans->data;
    guint kept = 0;

    sort(all, spans->len);
    for (guint i = 0; i < spans->len; i++) {
        struct nmt_span *last = kept ? &all[kept - 1] : NULL;

        if (last && all[i].start <= last->end) {
            last->end = MAX(last->end, all[i].end);
            continue;
        }
        all[i].bytes_before = last ? last->bytes_before + last->end - last->start : 0;
        all[kept++] = all[i];
    }
    g_array_set_size(spans, kept);
}

static const uint64_t *range_at(const GArray *ranges, guint index)
{
    size_t stride = g_array_get_element_size((GArray *)ranges);

    return (const uint64_t *)(ranges->data + index * stride);
}

guint nmt_ranges_search(const GArray *ranges, uint64_t address)
{
    size_t stride = g_array_get_element_size((GArray *)ranges);
    guint low = 0;
    guint high = ranges->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;

        if (((const uint64_t *)(ranges->data + middle * stride))[1] > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void *nmt_ranges_find(const GArray *ranges, uint64_t address)
{
    guint index = nmt_ranges_search(ranges, address);

    if (index == ranges->len || range_at(ranges, index)[0] > address)
        return NULL;
    return (void *)range_at(ranges, index);
}

static uint64_t bytes_below(const GArray *spans, uint64_t address)
{
    guint index = MIN(nmt_ranges_search(spans, address), spans->len - 1);
    const struct nmt_span *span = &g_array_index(spans, struct nmt_span, index);

    return span->bytes_before + nmt_excess(MIN(address, span->end), span->start);
}

uint64_t nmt_spans_measure(const GArray *spans, uint64_t start, uint64_t end)
{
    return spans->len && start < end ? bytes_below(spans, end) - bytes_below(spans, start) : 0;
}

GArray *nmt_spans_intersect(const GArray *one, const GArray *other)
{
    GArray *shared = nmt_spans_new();

    for (guint i = 0, j = 0; i < one->len && j < other->len;) {
        const struct nmt_span *a = &g_array_index(one, struct nmt_span, i);
        const struct nmt_span *b = &g_array_index(other, struct nmt_span, j);

        nmt_spans_add(shared, MAX(a->start, b->start), MIN(a->end, b->end));
        if (a->end < b->end)
            i++;
        else
            j++;
    }
    nmt_spans_seal(shared);
    return shared;
}

GArray *nmt_spans_unite(const GArray *one, const GArray *other)
{
    GArray *all = g_array_append_vals(nmt_spans_new(), one->data, one->len);

    nmt_spans_seal(g_array_append_vals(all, other->data, other->len));
    return all;
}

GArray *nmt_spans_subtract(const GArray *one, const GArray *other)
{
    GArray *rest = nmt_spans_new();

    for (guint i = 0; i < one->len; i++) {
        const struct nmt_span *span = &g_array_index(one, struct nmt_span, i);
        uint64_t at = span->start;

        for (guint j = nmt_ranges_search(other, at); j < other->len && at < span->end; j++) {
            const struct nmt_span *hole = &g_array_index(other, struct nmt_span, j);

            nmt_spans_add(rest, at, MIN(hole->start, span->end));
            at = hole->end;
        }
        nmt_spans_add(rest, at, span->end);
    }
    nmt_spans_seal(rest);
    return rest;
}

uint64_t nmt_spans_overlap(const GArray *many, const GArray *few)
{
    uint64_t bytes = 0;

    for (guint i = 0; i < few->len; i++)
        bytes += nmt_spans_measure(many, g_array_index(few, struct nmt_span, i).start,
                                   g_array_index(few, struct nmt_span, i).end);
    return bytes;
}
