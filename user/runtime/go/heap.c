#include "runtime/go/heap.h"

#define MAX_SPANS (32 * 1000 * 1000)
#define MAX_SPAN_OBJECTS 1024
#define MAX_SPAN_PAGES (UINT64_C(1) << 34)
#define TRIES 3
#define SLACK (512 * NMT_KIB)

/* Of an mspan. The last four are from its sweepgen. */
#define SPAN_BYTES 128
#define SPAN_START 24
#define SPAN_PAGES 32
#define SPAN_ALLOCATED 8
#define SPAN_CLASS 10
#define SPAN_STATE 11
#define SPAN_SIZE 16

/* Where the collector marks objects of these sizes, if it does so in their span's last bytes. */
#define INLINE_MARK_BYTES 64
#define LEAST_INLINE_SIZE 16
#define MOST_INLINE_SIZE 512

enum {
    STATE_IN_USE = 1,
    STATE_MANUAL
};

/* A span's sweepgen, less the heap's. */
enum {
    BEING_SWEPT = -1,
    SWEPT = 0,
    SWEPT_AND_CACHED = 3
};

/* Where one span has the bits of its survivors. */
struct bits {
    uint64_t address;
    uint64_t first_bit;
    uint16_t count;
};

struct reader {
    const struct nmt_go_target *target;
    struct nmt_go_heap *heap;
    struct nmt_window window;
    GArray *bits;
    GArray *inline_bits;
};

unsigned nmt_go_large_class(uint64_t size)
{
    return MIN(NMT_GO_SMALL_CLASSES + g_bit_storage(MAX(size - 1, NMT_GO_MAX_SMALL_BYTES)) -
                   g_bit_storage(NMT_GO_MAX_SMALL_BYTES),
               NMT_GO_HUGE_CLASS);
}

/* The sweeper makes a span's marks its allocBits. Until it has been there, the marks tell. */
static void note_bits(const struct reader *reader, const struct nmt_go_span *span,
                      const uint8_t *copy)
{
    const struct nmt_go_binary *binary = reader->target->binary;
    int32_t age = (int32_t)(nmt_go_number(copy, binary->layout->span_generation, 4) -
                            2 * reader->heap->accounts.collections);
    bool is_swept = age == SWEPT || age == SWEPT_AND_CACHED;
    uint64_t allocation_bits = nmt_go_word(copy, binary->layout->span_bits);
    uint64_t mark_bits = nmt_go_word(copy, binary->layout->span_bits + sizeof(uint64_t));
    struct bits bits = {is_swept ? allocation_bits : mark_bits, span->first_bit, span->count};

    reader->heap->is_swept &= is_swept;
    g_array_append_val(reader->bits, bits);
    bits.address = allocation_bits;
    if (age == BEING_SWEPT)
        g_array_append_val(reader->bits, bits);
    bits.address = span->start + NMT_GO_PAGE_BYTES - INLINE_MARK_BYTES;
    if (!is_swept && binary->has_inline_marks && span->size >= LEAST_INLINE_SIZE &&
        span->size <= MOST_INLINE_SIZE)
        g_array_append_val(reader->inline_bits, bits);
}

static void add_objects(const struct reader *reader, struct nmt_go_span span, const uint8_t *copy)
{
    const struct nmt_go_layout *layout = reader->target->binary->layout;
    const uint8_t *later = copy + layout->span_generation;
    struct nmt_go_heap *heap = reader->heap;
    unsigned class = later[SPAN_CLASS] / 2;

    /* From Go 1.22 an object of just the largest small size counts as large, for want of a header.
     */
    if (span.size == NMT_GO_MAX_SMALL_BYTES)
        class = NMT_GO_SMALL_CLASSES - 1;
    span.count = (uint16_t)nmt_go_number(copy, layout->span_count, sizeof(span.count));
    span.allocated = (uint16_t)nmt_go_number(later, SPAN_ALLOCATED, sizeof(span.allocated));
    span.has_pointers = !(later[SPAN_CLASS] & 1);
    if (class >= NMT_GO_SMALL_CLASSES || !span.count || span.count > MAX_SPAN_OBJECTS ||
        span.allocated > span.count || span.size < sizeof(uint64_t) ||
        span.size % sizeof(uint64_t) || span.size > (span.end - span.start) / span.count ||
        (span.size > NMT_GO_MAX_SMALL_BYTES) != !class)
        return;
    span.class = (uint8_t)(class ? class : nmt_go_large_class(span.size));
    span.first_bit = heap->bit_count;
    heap->bit_count += (span.count + 7U) / 8 * 8;
    g_array_append_val(heap->spans, span);
    note_bits(reader, &span, copy);
}

static void add_span(const struct reader *reader, const uint8_t *copy)
{
    const uint8_t *later = copy + reader->target->binary->layout->span_generation;
    uint64_t pages = nmt_go_word(copy, SPAN_PAGES);
    struct nmt_go_span span = {.start = nmt_go_word(copy, SPAN_START),
                               .size = nmt_go_word(later, SPAN_SIZE)};

    span.end = span.start + pages * NMT_GO_PAGE_BYTES;
    if (!nmt_go_is_address(span.start) || span.start % NMT_GO_PAGE_BYTES || !pages ||
        pages > MAX_SPAN_PAGES)
        return;
    /* Of the spans that are managed by hand, only stacks have a size. */
    if (later[SPAN_STATE] == STATE_MANUAL)
        nmt_spans_add(span.size ? reader->heap->stacks : reader->heap->work_buffers, span.start,
                      span.end);
    else if (later[SPAN_STATE] == STATE_IN_USE)
        add_objects(reader, span, copy);
}

static bool read_bits(struct reader *reader, GArray *places)
{
    g_array_sort(places, nmt_compare_words);
    for (guint i = 0; i < places->len; i++) {
        const struct bits *place = &g_array_index(places, struct bits, i);
        size_t size = (place->count + 7U) / 8;
        uint8_t from[MAX_SPAN_OBJECTS / 8];
        uint8_t *to = reader->heap->survivors + place->first_bit / 8;

        if (!nmt_go_copy(&reader->window, place->address, from, size))
            return false;
        for (size_t k = 0; k < size; k++)
            to[k] |= from[k];
        to[size - 1] &= 0xff >> (8 * size - place->count);
    }
    return true;
}

/* Pages that were freed and used again meanwhile can be in two spans. */
static void order_spans(struct nmt_go_heap *heap)
{
    struct nmt_go_span *spans = (struct nmt_go_span *)heap->spans->data;
    guint kept = 0;

    g_array_sort(heap->spans, nmt_compare_words);
    for (guint i = 0; i < heap->spans->len; i++) {
        if (kept && spans[i].start < spans[kept - 1].end)
            continue;
        spans[kept++] = spans[i];
        nmt_spans_add(heap->in_use, spans[i].start, spans[i].end);
    }
    g_array_set_size(heap->spans, kept);
    nmt_spans_seal(heap->in_use);
    nmt_spans_seal(heap->stacks);
    nmt_spans_seal(heap->work_buffers);
}

static uint64_t size_of(const GArray *spans)
{
    return nmt_spans_measure(spans, 0, UINT64_MAX);
}

static void add_arenas(GArray *arenas, uint64_t start, uint64_t end)
{
    nmt_spans_add(arenas, start / NMT_GO_ARENA_BYTES * NMT_GO_ARENA_BYTES,
                  (end + NMT_GO_ARENA_BYTES - 1) / NMT_GO_ARENA_BYTES * NMT_GO_ARENA_BYTES);
}

/* An arena without a span is known by its mapping, unless that has merged with someone else's. */
static GArray *find_arenas(const struct nmt_go_heap *heap, const GArray *vmas)
{
    const struct nmt_go_accounts *accounts = &heap->accounts;
    g_autoptr(GArray) manual = nmt_spans_unite(heap->stacks, heap->work_buffers);
    g_autoptr(GArray) used = nmt_spans_unite(heap->in_use, manual);
    uint64_t room = accounts->heap_in_use + accounts->heap_idle + accounts->stacks +
                    accounts->work_buffers + NMT_GO_ARENA_BYTES / 8;
    GArray *arenas = nmt_spans_new();

    for (guint i = 0; i < used->len; i++)
        add_arenas(arenas, g_array_index(used, struct nmt_span, i).start,
                   g_array_index(used, struct nmt_span, i).end);
    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (vma->end - vma->start <= room && nmt_spans_measure(used, vma->start, vma->end))
            add_arenas(arenas, vma->start, vma->end);
    }
    nmt_spans_seal(arenas);
    return arenas;
}

/* By how much a sum of spans lies outside what the accounts said before and after. */
static uint64_t distance(uint64_t sum, uint64_t before, uint64_t after)
{
    return nmt_excess(sum, MAX(before, after)) + nmt_excess(MIN(before, after), sum);
}

static bool check_against_accounts(const struct reader *reader)
{
    struct nmt_go_heap *heap = reader->heap;
    const struct nmt_go_accounts *before = &heap->accounts;
    struct nmt_go_accounts after;

    if (!nmt_go_accounts_read(reader->target, &after))
        return false;
    uint64_t whole = after.heap_in_use + after.stacks;
    uint64_t error = distance(size_of(heap->in_use), before->heap_in_use, after.heap_in_use) +
                     distance(size_of(heap->stacks), before->stacks, after.stacks);
    heap->is_torn = error > whole / 50 + SLACK;
    if (after.collections != before->collections)
        g_clear_pointer(&heap->survivors, g_free);
    /* The sweeping that follows a collection can free most of a heap. */
    return error <= whole / 2 + SLACK || after.collections != before->collections;
}

static bool read_spans(struct reader *reader)
{
    const struct nmt_go_target *target = reader->target;
    struct nmt_go_heap *heap = reader->heap;
    uint8_t copy[SPAN_BYTES];

    if (!nmt_go_accounts_read(target, &heap->accounts))
        return false;
    g_autoptr(GArray) pointers =
        nmt_go_read_pointers(target, target->binary->globals.spans, MAX_SPANS);
    if (!pointers)
        return false;
    for (guint i = 0; i < pointers->len; i++)
        if (nmt_go_copy(&reader->window, g_array_index(pointers, uint64_t, i), copy, sizeof(copy)))
            add_span(reader, copy);
    heap->survivors = g_malloc0(heap->bit_count / 8 + 1);
    /* In this order, marks that the sweeper moves meanwhile are seen in one place or the other. */
    if (!read_bits(reader, reader->inline_bits) || !read_bits(reader, reader->bits))
        g_clear_pointer(&heap->survivors, g_free);
    order_spans(heap);
    heap->arenas = find_arenas(heap, target->memory.vmas);
    return check_against_accounts(reader);
}

static struct nmt_go_heap *read_once(const struct nmt_go_target *target)
{
    g_autoptr(GArray) bits = g_array_new(FALSE, FALSE, sizeof(struct bits));
    g_autoptr(GArray) inline_bits = g_array_new(FALSE, FALSE, sizeof(struct bits));
    struct reader reader = {target, g_new(struct nmt_go_heap, 1), .bits = bits,
                            .inline_bits = inline_bits};

    *reader.heap =
        (struct nmt_go_heap){.spans = g_array_new(FALSE, FALSE, sizeof(struct nmt_go_span)),
                             .is_swept = true,
                             .in_use = nmt_spans_new(),
                             .stacks = nmt_spans_new(),
                             .work_buffers = nmt_spans_new()};
    nmt_window_init(&reader.window, &target->memory);
    if (!read_spans(&reader))
        g_clear_pointer(&reader.heap, nmt_go_heap_free);
    nmt_window_clear(&reader.window);
    return reader.heap;
}

struct nmt_go_heap *nmt_go_heap_read(const struct nmt_go_target *target)
{
    struct nmt_go_heap *heap = NULL;

    for (int i = 0; i < TRIES && (!heap || heap->is_torn || !heap->survivors); i++) {
        nmt_go_heap_free(heap);
        heap = read_once(target);
    }
    return heap;
}

void nmt_go_heap_free(struct nmt_go_heap *heap)
{
    if (!heap)
        return;
    g_clear_pointer(&heap->arenas, g_array_unref);
    g_array_unref(heap->work_buffers);
    g_array_unref(heap->stacks);
    g_array_unref(heap->in_use);
    g_array_unref(heap->spans);
    g_free(heap->survivors);
    g_free(heap);
}

struct nmt_go_totals nmt_go_heap_sum(const struct nmt_go_heap *heap, const uint8_t *set)
{
    struct nmt_go_totals totals = {0};

    for (guint i = 0; i < heap->spans->len; i++) {
        const struct nmt_go_span *span = &g_array_index(heap->spans, struct nmt_go_span, i);
        uint64_t count = set ? 0 : span->allocated;

        for (unsigned bit = 0; set && bit < span->count; bit += 8)
            count += (uint64_t)__builtin_popcount(set[(span->first_bit + bit) / 8]);
        totals.counts[span->class] += count;
        totals.bytes[span->class] += count * span->size;
    }
    return totals;
}
