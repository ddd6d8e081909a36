/* mimalloc 3.0 to 3.4 has a map of two levels that leads from each slice to its page's descriptor.
 */
#include "heap/mimalloc/pages.h"

#define SUBMAP_ENTRIES 8192
#define SUBMAP_BYTES (SUBMAP_ENTRIES * sizeof(uint64_t))
#define MAP_BYTES (2 * NMT_MIB)
#define MAP_HEADER_BYTES 512
#define MAX_SUBMAPS 16384

struct descriptor {
    uint64_t thread, free;
    uint16_t used, capacity, reserved, flags;
    uint64_t local_free, thread_free, block_size;
    uint64_t start; /* from 3.4 its low half, in words from the descriptor */
};

struct reading {
    struct nmt_walk *walk;
    GHashTable *submaps; /* that have been seen */
    GHashTable *arenas;
    bool has_pages;
};

static bool is_in_slot(uint64_t address, size_t slot)
{
    return address / SLICE_BYTES % SUBMAP_ENTRIES == slot;
}

/* `layout` is the page's first slot in its submap, which tells how to read its start. */
static bool read_page(struct nmt_walk *walk, uint64_t address, const void *layout,
                      struct nmt_mimalloc_page *page)
{
    size_t slot = *(const size_t *)layout;
    struct descriptor found;

    if (address % sizeof(uint64_t) || !nmt_walk_fetch(walk, address, &found, sizeof(found)))
        return false;
    uint64_t start =
        is_in_slot(found.start, slot) && nmt_ranges_find(walk->memory->vmas, found.start)
            ? found.start
            : address + (uint64_t)(uint32_t)found.start * sizeof(uint64_t);
    *page = (struct nmt_mimalloc_page){
        start,      found.block_size, found.reserved,   found.capacity,
        found.used, found.free,       found.local_free, found.thread_free};
    return is_in_slot(start, slot) && nmt_mimalloc_page_is_possible(walk, page);
}

/* Other tables of pointers fail at their first entry. */
static bool add_submap(struct reading *reading, uint64_t submap)
{
    struct nmt_walk *walk = reading->walk;
    uint64_t previous = 0;
    bool has_pages = false;

    if (!g_hash_table_add(reading->submaps, GSIZE_TO_POINTER(submap)))
        return false;
    NMT_FOR_PIECES (at, size, walk->memory, submap, submap + SUBMAP_BYTES) {
        g_autofree uint64_t *entries = g_memdup2(nmt_window_at(&walk->window, at, size), size);

        for (size_t i = 0; i < size / sizeof(*entries) && nmt_walk_spend(walk, 1);
             previous = entries[i++]) {
            size_t slot = (at - submap) / sizeof(*entries) + i;
            struct nmt_mimalloc_page page;

            if (!entries[i] || entries[i] == previous)
                continue;
            if (read_page(walk, entries[i], &slot, &page)) {
                has_pages = true;
                nmt_mimalloc_claim_arena(walk, reading->arenas,
                                         entries[i] + sizeof(struct descriptor), page.start,
                                         SLICE_BYTES);
                nmt_mimalloc_add_page(walk, read_page, entries[i], &slot);
            } else if (!has_pages && slot && !reading->has_pages) {
                return false;
            }
        }
    }
    if (has_pages) {
        nmt_walk_need(walk, submap, submap + SUBMAP_BYTES);
        nmt_runs_claim_table(walk, submap, submap + SUBMAP_BYTES);
    }
    return has_pages;
}

/* After a short header, the map has nothing but pointers to submaps. */
static void try_map(struct reading *reading, uint64_t map)
{
    struct nmt_walk *walk = reading->walk;
    g_autoptr(GArray) submaps = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    NMT_FOR_PIECES (at, size, walk->memory, map + MAP_HEADER_BYTES, map + MAP_BYTES) {
        for (uint64_t from = at; from < at + size; from = nmt_page_floor(from) + NMT_PAGE_SIZE) {
            size_t count = (NMT_PAGE_SIZE - from % NMT_PAGE_SIZE) / sizeof(uint64_t);
            const uint64_t *words = nmt_window_at(&walk->window, from, count * sizeof(*words));

            for (size_t i = 0; i < count; i++) {
                if (!words[i])
                    continue;
                if (words[i] % NMT_PAGE_SIZE || submaps->len == MAX_SUBMAPS ||
                    !nmt_target_is_private(walk->memory, words[i], words[i] + SUBMAP_BYTES))
                    return;
                g_array_append_val(submaps, words[i]);
            }
        }
    }
    for (guint i = 0; i < submaps->len; i++)
        reading->has_pages |= add_submap(reading, g_array_index(submaps, uint64_t, i));
}

bool nmt_mimalloc_read_page_map(struct nmt_walk *walk)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) submaps = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) arenas = g_hash_table_new(NULL, NULL);
    struct reading reading = {walk, submaps, arenas, false};
    bool met_hidden = walk->met_hidden;

    NMT_FOR_STATICS (data, walk->statics) {
        for (size_t i = 0; i < nmt_static_words(data); i++) {
            uint64_t map = data->words[i];
            const struct nmt_vma *vma =
                map && map % NMT_PAGE_SIZE == 0 ? nmt_ranges_find(walk->memory->vmas, map) : NULL;

            if (vma && !vma->inode && !vma->shared && vma->prot & PROT_WRITE &&
                nmt_target_is_private(walk->memory, map, map + MAP_BYTES) &&
                g_hash_table_add(tried, GSIZE_TO_POINTER(map)) &&
                nmt_walk_spend(walk,
                               nmt_spans_measure(walk->memory->resident, map, map + MAP_BYTES) /
                                   NMT_KIB))
                try_map(&reading, map);
        }
    }
    if (!reading.has_pages)
        walk->met_hidden = met_hidden;
    return reading.has_pages;
}
