#include "heap/heap.h"

void nmt_heap_clear(struct nmt_heap *heap)
{
    g_clear_pointer(&heap->classes, g_array_unref);
    g_clear_pointer(&heap->arenas, g_array_unref);
    g_clear_pointer(&heap->free_spans, g_array_unref);
    g_clear_pointer(&heap->unread_spans, g_array_unref);
    g_clear_pointer(&heap->own, g_array_unref);
}

GArray *nmt_heaps_new(void)
{
    GArray *heaps = g_array_new(FALSE, FALSE, sizeof(struct nmt_heap));

    g_array_set_clear_func(heaps, (GDestroyNotify)nmt_heap_clear);
    return heaps;
}

/* There is mostly one, which may have millions of spans, so that is not copied. */
static GArray *joined(const GArray *heaps, bool of_free)
{
    GArray *all = NULL;

    for (guint i = 0; heaps && i < heaps->len; i++) {
        const struct nmt_heap *heap = &g_array_index(heaps, struct nmt_heap, i);
        GArray *spans = of_free ? heap->free_spans : heap->arenas;

        if (!nmt_heap_state_has_figures(heap->state))
            continue;
        g_autoptr(GArray) earlier = all;
        all = earlier ? nmt_spans_unite(earlier, spans) : g_array_ref(spans);
    }
    return all;
}

GArray *nmt_heaps_arenas(const GArray *heaps)
{
    return joined(heaps, false);
}

GArray *nmt_heaps_free_spans(const GArray *heaps)
{
    return joined(heaps, true);
}

GArray *nmt_heaps_unread(const GArray *heaps)
{
    GArray *all = nmt_spans_new();

    for (guint i = 0; i < heaps->len; i++) {
        const GArray *spans = g_array_index(heaps, struct nmt_heap, i).unread_spans;

        if (spans)
            g_array_append_vals(all, spans->data, spans->len);
    }
    nmt_spans_seal(all);
    return all;
}

static uint64_t rounded(const GArray *classes, uint64_t size)
{
    for (guint i = 0; i < classes->len; i++)
        if (g_array_index(classes, struct nmt_size_class, i).size >= size)
            return g_array_index(classes, struct nmt_size_class, i).size;
    return nmt_page_ceiling(size);
}

struct nmt_span nmt_heaps_chunk_of(const void *heaps, uint64_t address, uint64_t size)
{
    for (guint i = 0; i < ((const GArray *)heaps)->len; i++) {
        const struct nmt_heap *heap = &g_array_index((const GArray *)heaps, struct nmt_heap, i);

        if (!heap->arenas || !nmt_ranges_find(heap->arenas, address))
            continue;
        if (heap->chunks)
            return heap->chunks(address, size);
        return (struct nmt_span){.start = address, .end = address + rounded(heap->classes, size)};
    }
    return (struct nmt_span){.start = address, .end = address + size};
}
