#include "heap/glibc/reader.h"

#include "heap/glibc/blocks.h"

/* With more free chunks the arenas have just been read from end to end, which is not repeated. */
#define MOST_SPANS_TO_COUNT 1000000
#define SMALLEST_CLASS_BITS 5

/* glibc has no classes, so its free chunks are grouped by powers of two. */
static void add_classes(struct nmt_heap *heap, const GArray *resident)
{
    uint64_t bytes[64] = {0};
    guint next = 0;

    for (guint i = 0; i < heap->free_spans->len; i++) {
        const struct nmt_span *hole = &g_array_index(heap->free_spans, struct nmt_span, i);
        unsigned bits = CLAMP(g_bit_storage(hole->end - hole->start - 1), SMALLEST_CLASS_BITS, 63);

        while (next < resident->len &&
               g_array_index(resident, struct nmt_span, next).end <= hole->start)
            next++;
        if (next == resident->len)
            break;
        const struct nmt_span *pages = &g_array_index(resident, struct nmt_span, next);
        bytes[bits] += pages->start <= hole->start && hole->end <= pages->end
                           ? hole->end - hole->start
                           : nmt_spans_measure(resident, hole->start, hole->end);
    }
    heap->classes = g_array_new(FALSE, FALSE, sizeof(struct nmt_size_class));
    for (unsigned bits = 0; bits < G_N_ELEMENTS(bytes); bits++) {
        struct nmt_size_class class = {UINT64_C(1) << bits, 0, bytes[bits], true};

        heap->free_resident += bytes[bits];
        if (bytes[bits])
            g_array_append_val(heap->classes, class);
    }
}

void nmt_glibc_read(struct nmt_walk *walk)
{
    struct nmt_glibc_layout layout = {0};
    struct nmt_heap *heap = &walk->heap;

    *heap = nmt_glibc_heap_read(walk->memory, walk->blocks || walk->counts_blocks ? &layout : NULL);
    heap->chunks = nmt_glibc_chunk_of;
    bool has_figures = nmt_heap_state_has_figures(heap->state);
    /* From 2.43 its arena is set up even if another allocator has replaced it. */
    if (has_figures && !heap->in_use && !heap->free_bytes && !heap->mmapped)
        heap->state = NMT_HEAP_UNKNOWN;
    else if (has_figures)
        add_classes(heap, walk->memory->resident);
    if (layout.segments &&
        (walk->blocks || (has_figures && heap->free_spans->len < MOST_SPANS_TO_COUNT)))
        nmt_glibc_list_blocks(walk, &layout);
    g_clear_pointer(&layout.segments, g_array_unref);
    g_clear_pointer(&layout.extent, g_array_unref);
}
