#include "heap/runs.h"

#define MAX_SPANS 16000000
#define MAX_CLASSES 256
/* With more than one part in this many unread, the figures would mislead. */
#define TOLERABLE_UNREAD 10

static bool add_private(const struct nmt_walk *walk, GArray *spans, uint64_t start, uint64_t end)
{
    bool is_possible = nmt_target_is_private(walk->memory, start, end);

    if (is_possible)
        nmt_spans_add(spans, start, end);
    return is_possible;
}

bool nmt_runs_claim(struct nmt_walk *walk, uint64_t start, uint64_t end)
{
    return add_private(walk, walk->claimed, start, end);
}

bool nmt_runs_claim_table(struct nmt_walk *walk, uint64_t start, uint64_t end)
{
    if (walk->blocks)
        nmt_block_list_drop(walk->blocks, start);
    return add_private(walk, walk->tables, start, end);
}

bool nmt_runs_give_up(struct nmt_walk *walk, uint64_t start, uint64_t end)
{
    return add_private(walk, walk->unread, start, end);
}

void nmt_runs_add_cached(struct nmt_walk *walk, uint64_t address)
{
    if (nmt_walk_spend(walk, sizeof(address)))
        g_array_append_val(walk->cached, address);
    walk->cached_is_sorted = false;
}

/* The index of the first cached block at or above `address`. */
static guint first_cached(struct nmt_walk *walk, uint64_t address)
{
    guint low = 0;

    if (!walk->cached_is_sorted)
        g_array_sort(walk->cached, nmt_compare_words);
    walk->cached_is_sorted = true;
    for (guint high = walk->cached->len; low < high;) {
        guint middle = low + (high - low) / 2;

        if (g_array_index(walk->cached, uint64_t, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL past the limit. */
static struct nmt_size_class *class_of(struct nmt_walk *walk, uint64_t size)
{
    if (!walk->heap.classes)
        walk->heap.classes = g_array_new(FALSE, FALSE, sizeof(struct nmt_size_class));
    GArray *classes = walk->heap.classes;
    guint index = 0;

    while (index < classes->len && g_array_index(classes, struct nmt_size_class, index).size < size)
        index++;
    if (index == classes->len ||
        g_array_index(classes, struct nmt_size_class, index).size != size) {
        if (classes->len == MAX_CLASSES)
            return NULL;
        g_array_insert_vals(classes, index, &(struct nmt_size_class){.size = size}, 1);
    }
    return &g_array_index(classes, struct nmt_size_class, index);
}

static void add_live(struct nmt_walk *walk, const struct nmt_run *run, uint64_t at)
{
    struct nmt_span block = {.start = at, .end = at + run->block_size};

    walk->heap.blocks++;
    nmt_spans_add(walk->used, block.start, block.end);
    if (walk->blocks && run->narrow)
        block = run->narrow(walk, block);
    if (walk->blocks)
        nmt_block_list_add(walk->blocks, block.start, block.end - block.start);
}

void nmt_runs_add(struct nmt_walk *walk, const struct nmt_run *run)
{
    const GArray *resident = walk->memory->resident;
    uint64_t end = run->start + run->block_size * run->count;
    guint cached = first_cached(walk, run->start);
    struct nmt_size_class sum = {0};
    uint64_t free_from = run->start;

    if (walk->used->len > MAX_SPANS)
        walk->budget = 0;
    if (!nmt_walk_spend(walk, run->count) || !nmt_runs_claim(walk, run->start, end))
        return;
    for (uint64_t i = 0, at = run->start; i < run->count; i++, at += run->block_size) {
        if (run->is_free && run->is_free[i] == NMT_HOLDS_RUN) {
            sum.free_resident += nmt_spans_measure(resident, free_from, at);
            free_from = at + run->block_size;
        }
        if (run->is_free && run->is_free[i])
            continue;
        while (cached < walk->cached->len && g_array_index(walk->cached, uint64_t, cached) < at)
            cached++;
        if (cached < walk->cached->len && g_array_index(walk->cached, uint64_t, cached) == at) {
            walk->heap.cached += run->block_size;
            continue;
        }
        add_live(walk, run, at);
        sum.blocks++;
        sum.free_resident += free_from < at ? nmt_spans_measure(resident, free_from, at) : 0;
        free_from = at + run->block_size;
    }
    struct nmt_size_class *class = class_of(walk, run->block_size);
    if (class) {
        class->blocks += sum.blocks;
        class->free_resident += sum.free_resident + nmt_spans_measure(resident, free_from, end);
    }
}

int64_t nmt_runs_mark_list(struct nmt_walk *walk, const struct nmt_run *run, uint8_t *is_free,
                           uint64_t first)
{
    int64_t count = 0;

    for (uint64_t at = first, next; at; at = next, count++) {
        uint64_t index = (at - run->start) / run->block_size;

        if (index >= run->count || is_free[index] || !nmt_walk_fetch(walk, at, &next, sizeof(next)))
            return -1;
        is_free[index] = true;
    }
    return count;
}

static uint64_t total(const GArray *spans)
{
    return nmt_spans_measure(spans, 0, UINT64_MAX);
}

static enum nmt_heap_state state_of(const struct nmt_walk *walk)
{
    if (walk->met_hidden)
        return NMT_HEAP_SWAPPED;
    if (!walk->budget || walk->heap.unread > walk->heap.in_use / TOLERABLE_UNREAD + NMT_MIB)
        return NMT_HEAP_TORN;
    return walk->heap.unread ? NMT_HEAP_CHANGING : NMT_HEAP_READ;
}

void nmt_runs_close(struct nmt_walk *walk)
{
    struct nmt_heap *heap = &walk->heap;

    nmt_spans_seal(walk->claimed);
    nmt_spans_seal(walk->used);
    nmt_spans_seal(walk->tables);
    nmt_spans_seal(walk->unread);
    g_autoptr(GArray) all = nmt_spans_unite(walk->claimed, walk->tables);

    heap->arenas = nmt_spans_subtract(all, walk->unread);
    /* After a walk that was cut short, what seems free may hold blocks, and their pointers. */
    heap->own =
        walk->budget ? g_array_ref(heap->arenas) : nmt_spans_unite(walk->used, walk->tables);
    heap->free_spans = nmt_spans_subtract(heap->arenas, walk->used);
    heap->in_use = total(walk->used) + heap->cached;
    heap->unread = total(walk->unread);
    heap->has_blocks = true;
    heap->free_bytes = nmt_excess(total(heap->free_spans),
                                  nmt_spans_overlap(heap->free_spans, walk->tables) + heap->cached);
    g_autoptr(GArray) resident = nmt_spans_subtract(walk->memory->resident, walk->tables);
    heap->free_resident = nmt_spans_overlap(heap->free_spans, resident);
    heap->state = state_of(walk);
    if (!heap->classes)
        heap->classes = g_array_new(FALSE, FALSE, sizeof(struct nmt_size_class));
}
