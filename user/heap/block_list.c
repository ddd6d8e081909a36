#include "heap/block_list.h"

#include <string.h>

#include "base/arithmetic.h"

#define ADDRESS_LIMIT (UINT64_C(1) << (64 - NMT_PACKED_SIZE_BITS + 3))
#define ZONE_GAP (4 * NMT_MIB)
#define BLOCKS_PER_SLOT 3
#define LOOKAHEAD 8
#define FIRST_CAPACITY 4096

struct nmt_block_list *nmt_block_list_new(uint32_t limit)
{
    struct nmt_block_list *list = g_new(struct nmt_block_list, 1);

    *list =
        (struct nmt_block_list){.limit = MIN(limit, INT32_MAX),
                                .large = nmt_spans_new(),
                                .dropped = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                .zones = g_array_new(FALSE, FALSE, sizeof(struct nmt_block_zone))};
    return list;
}

void nmt_block_list_free(struct nmt_block_list *list)
{
    if (!list)
        return;
    g_free(list->packed);
    g_array_unref(list->large);
    g_array_unref(list->dropped);
    g_array_unref(list->zones);
    g_free(list->slots);
    g_free(list);
}

/* A block of no bytes still has an address of its own. */
void nmt_block_list_add(struct nmt_block_list *list, uint64_t start, uint64_t size)
{
    if (start % sizeof(uint64_t) || start >= ADDRESS_LIMIT || size > ADDRESS_LIMIT - start)
        return;
    if (list->count == list->limit) {
        list->overflowed = true;
        return;
    }
    if (list->count == list->capacity) {
        list->capacity = MAX(2 * list->capacity, FIRST_CAPACITY);
        list->packed = g_renew(uint64_t, list->packed, list->capacity);
    }
    if (size >= NMT_PACKED_LARGE)
        g_array_append_vals(list->large, &(struct nmt_span){.start = start, .end = start + size},
                            1);
    list->packed[list->count++] =
        start / sizeof(uint64_t) << NMT_PACKED_SIZE_BITS | CLAMP(size, 1, NMT_PACKED_LARGE);
}

void nmt_block_list_drop(struct nmt_block_list *list, uint64_t start)
{
    g_array_append_val(list->dropped, start);
}

uint64_t nmt_block_large_size(const struct nmt_block_list *list, uint32_t block)
{
    uint64_t start = nmt_block_start(list, block);
    const struct nmt_span *span = nmt_ranges_find(list->large, start);

    return span && span->start == start ? span->end - start : NMT_PACKED_LARGE;
}

static uint32_t run_end(const uint64_t *words, uint32_t at, uint32_t count)
{
    while (at + 1 < count && words[at] <= words[at + 1])
        at++;
    return MIN(at + 1, count);
}

/* Each allocator adds its blocks in order, so this merges a few runs, where qsort would be slow. */
static void sort(struct nmt_block_list *list)
{
    uint32_t count = list->count;

    while (run_end(list->packed, 0, count) < count) {
        g_autofree uint64_t *from = list->packed;
        uint64_t *to = list->packed = g_new(uint64_t, count);

        list->capacity = count;
        for (uint32_t done = 0; done < count;) {
            uint32_t middle = run_end(from, done, count);
            uint32_t end = run_end(from, middle, count);

            // NOLINTBEGIN(clang-analyzer-core.*): it does not see that the runs cover `count`.
            for (uint32_t a = done, b = middle; done < end; done++)
                to[done] = b == end || (a < middle && from[a] <= from[b]) ? from[a++] : from[b++];
            // NOLINTEND(clang-analyzer-core.*)
        }
    }
}

static void sort_large(GArray *large)
{
    struct nmt_span *all = (struct nmt_span *)large->data;
    guint kept = 0;

    g_array_sort(large, nmt_compare_words);
    for (guint i = 0; i < large->len; i++)
        if (!kept || all[i].start >= all[kept - 1].end)
            all[kept++] = all[i];
    g_array_set_size(large, kept);
}

static void remove_unwanted(struct nmt_block_list *list)
{
    const uint64_t *dropped = (const uint64_t *)list->dropped->data;
    uint32_t kept = 0;
    uint64_t end = 0;
    guint next = 0;

    for (uint32_t i = 0; i < list->count; i++) {
        uint64_t start = nmt_block_start(list, i);

        while (next < list->dropped->len && dropped[next] < start)
            next++;
        if (start < end || (next < list->dropped->len && dropped[next] == start))
            continue;
        end = start + nmt_block_size(list, i);
        list->packed[kept++] = list->packed[i];
    }
    list->count = kept;
}

/* Of the blocks from `first` to before `end`. */
static void add_zone(struct nmt_block_list *list, GArray *slots, uint32_t first, uint32_t end)
{
    uint64_t last_start = nmt_block_start(list, end - 1);
    struct nmt_block_zone zone = {.start = nmt_block_start(list, first),
                                  .end = last_start + nmt_block_size(list, end - 1),
                                  .first_slot = slots->len};

    zone.shift = g_bit_storage((last_start - zone.start) / (end - first) * BLOCKS_PER_SLOT);
    zone.last_slot = (uint32_t)((last_start - zone.start) >> zone.shift);
    for (uint32_t slot = 0, block = first; slot <= zone.last_slot + 1; slot++) {
        while (block + 1 < end &&
               nmt_block_start(list, block + 1) <= zone.start + ((uint64_t)slot << zone.shift))
            block++;
        g_array_append_val(slots, block);
    }
    g_array_append_val(list->zones, zone);
    list->extent = zone.end - list->lowest;
}

void nmt_block_list_seal(struct nmt_block_list *list)
{
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    sort(list);
    sort_large(list->large);
    g_array_sort(list->dropped, nmt_compare_words);
    remove_unwanted(list);
    list->packed = g_renew(uint64_t, list->packed, list->count + LOOKAHEAD);
    memset(list->packed + list->count, 0xff, LOOKAHEAD * sizeof(uint64_t));
    list->lowest = list->count ? nmt_block_start(list, 0) : 0;
    for (uint32_t first = 0, next = 1; first < list->count; next++) {
        if (next == list->count ||
            nmt_block_start(list, next) - nmt_block_start(list, next - 1) > ZONE_GAP) {
            add_zone(list, slots, first, next);
            first = next;
        }
    }
    list->slots = (uint32_t *)g_array_free(slots, FALSE);
}

/* Written to compile without a branch on the addresses, which no CPU can predict. */
uint32_t nmt_block_list_search(const struct nmt_block_list *list, uint64_t address)
{
    const struct nmt_block_zone *zone = (const struct nmt_block_zone *)list->zones->data;

    for (guint count = list->zones->len; count > 1; count -= count / 2)
        zone += zone[count / 2].start <= address ? count / 2 : 0;
    if (address >= zone->end)
        return NMT_NO_BLOCK;

    const uint32_t *slot = list->slots + zone->first_slot +
                           MIN((address - zone->start) >> zone->shift, zone->last_slot);
    uint32_t block = slot[0];
    uint64_t key = address / sizeof(uint64_t) << NMT_PACKED_SIZE_BITS | NMT_PACKED_LARGE;
    for (uint32_t count = slot[1] - block + 1; count > LOOKAHEAD; count -= count / 2)
        block += list->packed[block + count / 2] <= key ? count / 2 : 0;
    for (uint32_t step = LOOKAHEAD / 2; step; step /= 2)
        block += step * (list->packed[block + step] <= key);
    return address - nmt_block_start(list, block) < nmt_block_size(list, block) ? block
                                                                                : NMT_NO_BLOCK;
}
