#include "heap/jemalloc/caches.h"

#include "heap/runs.h"

#define MIN_BINS 30
#define MAX_BINS 80
#define MAX_STACK_BYTES 65536
/* The bins lie beside their descriptor, in the thread's own storage. */
#define MAX_BINS_DISTANCE (16 * NMT_KIB)

struct descriptor {
    uint64_t next, previous, bins;
    uint64_t large_bins; /* until 5.2, where they lie apart */
};

/* Each bin has a stack of pointers that grows down. The stacks follow each other in one block. */
union bin {
    struct {
        int32_t low_water, count;
        uint64_t requests, stack_end;
    } until_5_2;
    struct {
        uint64_t top, requests;
        uint16_t low_water, full, empty; /* the low bits of addresses */
    } from_5_3;
};

/* From its top to its end. */
static struct nmt_span stack_of(const union bin *bin, bool is_old)
{
    uint64_t end = bin->until_5_2.stack_end;
    uint64_t top = bin->from_5_3.top;

    if (is_old)
        return (struct nmt_span){.start = end - (uint64_t)bin->until_5_2.count * sizeof(uint64_t),
                                 .end = end};
    return (struct nmt_span){.start = top, .end = top + (uint16_t)(bin->from_5_3.empty - top)};
}

static size_t read_stacks(struct nmt_walk *walk, uint64_t bins, bool is_old,
                          struct nmt_span *stacks)
{
    size_t count = 0;

    for (union bin bin; count < MAX_BINS; count++) {
        if (!nmt_walk_fetch(walk, bins + count * sizeof(bin), &bin, sizeof(bin)))
            break;
        struct nmt_span stack = stacks[count] = stack_of(&bin, is_old);
        uint64_t lowest = count ? stacks[count - 1].end : stack.start;

        if (!stack.start || (stack.start | stack.end) % sizeof(uint64_t) || stack.start < lowest ||
            stack.start > stack.end || stack.end - lowest >= MAX_STACK_BYTES)
            break;
    }
    return count;
}

static void add_stacks(struct nmt_walk *walk, const struct nmt_span *stacks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (uint64_t at = stacks[i].start; at < stacks[i].end; at += sizeof(uint64_t))
            nmt_runs_add_cached(walk, nmt_walk_word(walk, at));
}

static bool add_cache(struct nmt_walk *walk, const struct descriptor *descriptor, GArray *homes)
{
    struct nmt_span stacks[MAX_BINS];
    bool is_old = read_stacks(walk, descriptor->bins, false, stacks) < MIN_BINS;
    size_t count = read_stacks(walk, descriptor->bins, is_old, stacks);

    if (count < MIN_BINS)
        return false;
    g_array_append_vals(homes, &(uint64_t){stacks[0].end - sizeof(uint64_t)}, 1);
    add_stacks(walk, stacks, count);
    if (is_old)
        add_stacks(walk, stacks, read_stacks(walk, descriptor->large_bins, true, stacks));
    return true;
}

GArray *nmt_jemalloc_add_caches(struct nmt_walk *walk, const GArray *candidates)
{
    GArray *homes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct descriptor descriptor;

    for (guint i = 0; i < candidates->len; i++) {
        uint64_t at = g_array_index(candidates, uint64_t, i);

        while (g_hash_table_add(seen, GSIZE_TO_POINTER(at)) &&
               nmt_spans_measure(walk->memory->resident, at, at + 1) &&
               nmt_walk_fetch(walk, at, &descriptor, sizeof(descriptor)) &&
               descriptor.bins - at + MAX_BINS_DISTANCE < 2 * MAX_BINS_DISTANCE &&
               nmt_walk_word(walk, descriptor.next + offsetof(struct descriptor, previous)) == at &&
               add_cache(walk, &descriptor, homes))
            at = descriptor.next;
    }
    g_array_sort(homes, nmt_compare_words);
    return homes;
}
