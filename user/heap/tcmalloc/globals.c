#include "heap/tcmalloc/globals.h"

#include <string.h>

#include "heap/runs.h"

#define MIN_CLASSES 40
#define LARGEST_CLASS (256 * NMT_KIB)
#define CENTRAL_LIST_BYTES 1216
#define TRANSFER_SLOTS 64
#define MAX_LIST_BLOCKS 65536
/* A thread's cache has room for this many classes, or MAX_CLASSES, and then its links. */
#define FEWER_CLASSES 96
#define TAIL_WORDS 12

struct central_list {
    uint64_t class;
    struct span empty, nonempty; /* the heads of two lists */
    uint64_t span_count, free_count;
    struct {
        uint64_t head, tail;
    } slots[TRANSFER_SLOTS];
    int32_t used_slots;
};

struct thread_list {
    uint64_t first;
    uint32_t length, low_water, max_length, overages, size, padding;
};

static bool find_sizes(const struct nmt_static_data *data, struct nmt_tcmalloc_globals *globals)
{
    const uint32_t *numbers = (const uint32_t *)data->words;
    size_t total = 2 * nmt_static_words(data);

    for (size_t i = 0; i + MIN_CLASSES < total; i++) {
        size_t count = 2;

        if (numbers[i] || numbers[i + 1] != 8)
            continue;
        while (count < MAX_CLASSES && i + count < total && numbers[i + count] % 8 == 0 &&
               numbers[i + count] > numbers[i + count - 1])
            count++;
        if (count >= MIN_CLASSES && numbers[i + count - 1] == LARGEST_CLASS) {
            globals->module = data->module;
            globals->class_count = (uint32_t)count;
            memcpy(globals->sizes, numbers + i, count * sizeof(*numbers));
            return true;
        }
    }
    return false;
}

static uint64_t find_central_lists(const struct nmt_static_data *data)
{
    const size_t stride = CENTRAL_LIST_BYTES / sizeof(uint64_t);

    for (size_t i = 0; i + 3 * stride < nmt_static_words(data); i++) {
        const uint64_t *first = data->words + i;

        if (*first == 1 && first[stride] == 2 && first[2 * stride] == 3 &&
            ((const struct central_list *)first)->empty.next)
            return data->start + i * sizeof(uint64_t) - CENTRAL_LIST_BYTES;
    }
    return 0;
}

static bool fetch_central_list(struct nmt_walk *walk, const struct nmt_tcmalloc_globals *globals,
                               unsigned class, struct central_list *list)
{
    return nmt_walk_fetch(walk, globals->central_lists + class * CENTRAL_LIST_BYTES, list,
                          sizeof(*list)) &&
           list->class == class;
}

/* The root has the one pointer that leads to this span by way of its page. */
static uint64_t find_page_map(struct nmt_walk *walk, unsigned module, uint64_t span)
{
    uint64_t page = nmt_walk_word(walk, span + offsetof(struct span, first_page));

    NMT_FOR_STATICS (data, walk->statics) {
        for (size_t i = 0; page && data->module == module && i < nmt_static_words(data); i++) {
            uint64_t entry = data->words[i] + page % (1 << LEAF_BITS) * sizeof(uint64_t);

            if (data->words[i] && nmt_ranges_find(walk->memory->resident, entry) &&
                nmt_walk_word(walk, entry) == span)
                return data->start + (i - (page >> LEAF_BITS)) * sizeof(uint64_t);
        }
    }
    return 0;
}

bool nmt_tcmalloc_find_globals(struct nmt_walk *walk, struct nmt_tcmalloc_globals *globals)
{
    struct central_list list;

    *globals = (struct nmt_tcmalloc_globals){0};
    NMT_FOR_STATICS (data, walk->statics)
        if (find_sizes(data, globals))
            break;
    NMT_FOR_STATICS (data, walk->statics)
        if (data->module == globals->module && !globals->central_lists)
            globals->central_lists = find_central_lists(data);
    for (unsigned class = 1; class < globals->class_count && !globals->page_map; class ++) {
        if (!fetch_central_list(walk, globals, class, &list) || !list.span_count)
            continue;
        globals->page_map = find_page_map(walk, globals->module, list.empty.next);
        if (!globals->page_map)
            globals->page_map = find_page_map(walk, globals->module, list.nonempty.next);
    }
    return globals->central_lists;
}

/* A list that changes under us leads into live blocks, so it counts only if it ends as it should.
 */
static void add_list(struct nmt_walk *walk, uint64_t first, uint64_t length, uint64_t last)
{
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t at = first;

    for (; at && blocks->len < MIN(length, MAX_LIST_BLOCKS);
         at = at == last ? 0 : nmt_walk_word(walk, at))
        g_array_append_val(blocks, at);
    if (at || !blocks->len ||
        (last ? g_array_index(blocks, uint64_t, blocks->len - 1) != last : blocks->len != length))
        return;
    for (guint i = 0; i < blocks->len; i++)
        nmt_runs_add_cached(walk, g_array_index(blocks, uint64_t, i));
}

static void add_transfer_cache(struct nmt_walk *walk, const struct nmt_tcmalloc_globals *globals)
{
    struct central_list list;

    for (unsigned class = 1; class < globals->class_count; class ++)
        if (fetch_central_list(walk, globals, class, &list))
            for (int slot = 0; slot < MIN(list.used_slots, TRANSFER_SLOTS); slot++)
                add_list(walk, list.slots[slot].head, MAX_LIST_BLOCKS, list.slots[slot].tail);
    nmt_runs_claim_table(walk, globals->central_lists,
                         globals->central_lists + globals->class_count * CENTRAL_LIST_BYTES -
                             sizeof(uint64_t));
}

/* Each of its lists has the size of its class. */
static bool add_thread_cache(struct nmt_walk *walk, const struct nmt_tcmalloc_globals *globals,
                             uint64_t address)
{
    struct thread_list lists[MAX_CLASSES];

    if (address % sizeof(uint64_t) || !nmt_ranges_find(walk->memory->resident, address) ||
        !nmt_walk_fetch(walk, address, lists, globals->class_count * sizeof(*lists)))
        return false;
    for (unsigned class = 1; class < globals->class_count; class ++)
        if (lists[class].size != globals->sizes[class])
            return false;
    for (unsigned class = 1; class < globals->class_count; class ++)
        add_list(walk, lists[class].first, lists[class].length, 0);
    return true;
}

static void add_links(struct nmt_walk *walk, GArray *candidates, uint64_t tail)
{
    for (size_t i = 0; i < TAIL_WORDS; i++)
        g_array_append_vals(candidates, &(uint64_t){nmt_walk_word(walk, tail + i * sizeof(tail))},
                            1);
}

void nmt_tcmalloc_add_caches(struct nmt_walk *walk, const struct nmt_tcmalloc_globals *globals)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    add_transfer_cache(walk, globals);
    NMT_FOR_STATICS (data, walk->statics)
        for (size_t i = 0; data->module == globals->module && i < nmt_static_words(data); i++)
            if (data->words[i] >= NMT_MIB &&
                nmt_ranges_find(walk->memory->resident, data->words[i]))
                g_array_append_val(candidates, data->words[i]);
    for (guint i = 0; i < candidates->len; i++) {
        uint64_t address = g_array_index(candidates, uint64_t, i);

        if (g_hash_table_add(seen, GSIZE_TO_POINTER(address)) &&
            add_thread_cache(walk, globals, address)) {
            add_links(walk, candidates, address + FEWER_CLASSES * sizeof(struct thread_list));
            add_links(walk, candidates, address + MAX_CLASSES * sizeof(struct thread_list));
        }
    }
}
