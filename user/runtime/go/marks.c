#include "runtime/go/marks.h"

#include <string.h>

#define ARENA_PAGES (NMT_GO_ARENA_BYTES / NMT_GO_PAGE_BYTES)
#define MAX_ARENAS 16384
#define MAX_VARIABLE_BYTES (4 * NMT_GIB)

struct marker {
    const struct nmt_target_memory *memory;
    const struct nmt_go_span *spans;
    uint64_t first_arena;
    uint64_t arena_count;
    uint32_t **pages; /* by arena and page: the index of its span plus one */
    uint8_t *reached;
    uint8_t *unscanned;
    bool *is_queued; /* by span */
    GQueue queue;    /* each span waits its turn, so that one read serves many of its objects */
    uint64_t *words;
};

static void index_pages(struct marker *marker, const struct nmt_go_heap *heap)
{
    marker->pages = g_new0(uint32_t *, marker->arena_count);
    for (guint i = 0; i < heap->spans->len; i++) {
        for (uint64_t page = marker->spans[i].start / NMT_GO_PAGE_BYTES;
             page < marker->spans[i].end / NMT_GO_PAGE_BYTES; page++) {
            uint32_t **arena = &marker->pages[page / ARENA_PAGES - marker->first_arena];

            if (!*arena)
                *arena = g_new0(uint32_t, ARENA_PAGES);
            (*arena)[page % ARENA_PAGES] = i + 1;
        }
    }
}

static void follow(struct marker *marker, uint64_t word)
{
    uint64_t arena = word / NMT_GO_ARENA_BYTES - marker->first_arena;
    uint32_t ref = arena < marker->arena_count && marker->pages[arena]
                       ? marker->pages[arena][word / NMT_GO_PAGE_BYTES % ARENA_PAGES]
                       : 0;
    if (!ref)
        return;

    const struct nmt_go_span *span = &marker->spans[ref - 1];
    uint64_t index = (word - span->start) / span->size;
    uint64_t bit = span->first_bit + index;
    if (index >= span->count || nmt_go_set_has(marker->reached, bit))
        return;
    marker->reached[bit / 8] |= 1U << bit % 8;
    if (!span->has_pointers)
        return;
    marker->unscanned[bit / 8] |= 1U << bit % 8;
    if (!marker->is_queued[ref - 1])
        g_queue_push_tail(&marker->queue, GUINT_TO_POINTER(ref));
    marker->is_queued[ref - 1] = true;
}

static void follow_all(struct marker *marker, const uint64_t *words, uint64_t size)
{
    for (uint64_t i = 0; i < size / sizeof(*words); i++)
        follow(marker, words[i]);
}

static void scan_range(struct marker *marker, uint64_t start, uint64_t end)
{
    NMT_FOR_PIECES (at, size, marker->memory, start & ~(sizeof(uint64_t) - 1), end)
        if (marker->memory->read(marker->memory->data, at, marker->words, size))
            follow_all(marker, marker->words, size);
}

/* Into `words`, with zeroes for pages that were never touched. */
static void copy_range(const struct marker *marker, uint64_t start, uint64_t end)
{
    memset(marker->words, 0, end - start);
    NMT_FOR_PIECES (at, size, marker->memory, start, end)
        marker->memory->read(marker->memory->data, at, (uint8_t *)marker->words + (at - start),
                             size);
}

/* Returns `span->count` if there is none from `index` on. */
static unsigned next_unscanned(const struct marker *marker, const struct nmt_go_span *span,
                               unsigned index)
{
    const uint8_t *bits = marker->unscanned + span->first_bit / 8;

    while (index < span->count && !nmt_go_set_has(bits, index))
        index = bits[index / 8] >> index % 8 ? index + 1 : index / 8 * 8 + 8;
    return MIN(index, span->count);
}

/* A list's nodes lead to their neighbours, so a second object has the whole span read. */
static void scan_span(struct marker *marker, const struct nmt_go_span *span)
{
    bool fits = span->end - span->start <= NMT_WINDOW_BYTES;
    unsigned scanned = 0;

    for (unsigned index = 0; (index = next_unscanned(marker, span, index)) < span->count ||
                             (index = next_unscanned(marker, span, 0)) < span->count;) {
        uint64_t offset = index * span->size;

        marker->unscanned[(span->first_bit + index) / 8] &= ~(1U << index % 8);
        if (!scanned++ || !fits) {
            scan_range(marker, span->start + offset, span->start + offset + span->size);
            continue;
        }
        if (scanned == 2)
            copy_range(marker, span->start, span->end);
        follow_all(marker, marker->words + offset / sizeof(uint64_t), span->size);
    }
}

static void scan_variables(struct marker *marker, uint64_t bias, struct nmt_span section)
{
    if (section.end - section.start <= MAX_VARIABLE_BYTES)
        scan_range(marker, bias + section.start, bias + section.end);
}

static bool is_markable(const struct nmt_go_target *target, const struct nmt_go_heap *heap)
{
    uint64_t bytes = 0;

    for (guint i = 0; i < heap->spans->len; i++) {
        const struct nmt_go_span *span = &g_array_index(heap->spans, struct nmt_go_span, i);

        if (span->has_pointers && nmt_target_hides(&target->memory, span->start, span->end))
            return false;
        bytes += span->has_pointers ? span->end - span->start : 0;
    }
    return heap->spans->len && heap->survivors && bytes <= NMT_GO_MAX_MARKED_BYTES;
}

uint8_t *nmt_go_mark(const struct nmt_go_target *target, const struct nmt_go_heap *heap,
                     const GArray *stacks)
{
    struct marker marker = {&target->memory, (const void *)heap->spans->data,
                            .queue = G_QUEUE_INIT};
    struct nmt_go_accounts after;

    if (!is_markable(target, heap))
        return NULL;
    marker.first_arena = marker.spans[0].start / NMT_GO_ARENA_BYTES;
    marker.arena_count =
        marker.spans[heap->spans->len - 1].end / NMT_GO_ARENA_BYTES + 1 - marker.first_arena;
    if (marker.arena_count > MAX_ARENAS)
        return NULL;

    g_autofree uint8_t *unscanned = marker.unscanned = g_malloc0(heap->bit_count / 8 + 1);
    g_autofree bool *is_queued = marker.is_queued = g_new0(bool, heap->spans->len);
    g_autofree uint64_t *words = marker.words = g_malloc(NMT_WINDOW_BYTES);
    marker.reached = g_malloc0(heap->bit_count / 8 + 1);
    index_pages(&marker, heap);
    scan_variables(&marker, target->bias, target->binary->module.data);
    scan_variables(&marker, target->bias, target->binary->module.bss);
    for (guint i = 0; i < stacks->len; i++)
        scan_range(&marker, g_array_index(stacks, struct nmt_span, i).start,
                   g_array_index(stacks, struct nmt_span, i).end);
    for (guint ref; (ref = GPOINTER_TO_UINT(g_queue_pop_head(&marker.queue)));) {
        scan_span(&marker, &marker.spans[ref - 1]);
        is_queued[ref - 1] = false;
    }
    for (uint64_t i = 0; i < marker.arena_count; i++)
        g_free(marker.pages[i]);
    g_free(marker.pages);
    if (!nmt_go_accounts_read(target, &after) || after.collections != heap->accounts.collections)
        g_clear_pointer(&marker.reached, g_free);
    return marker.reached;
}
