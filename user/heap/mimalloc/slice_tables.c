/*
 * mimalloc 3.6 has no page map. Each aligned stretch of its memory begins with an entry for each of
 * its slices, whose first word leads to the page's descriptor.
 */
#include "heap/mimalloc/pages.h"

#define STRETCH_BYTES (256 * NMT_MIB)
#define ENTRY_BYTES 128
#define TABLE_BYTES (STRETCH_BYTES / SLICE_BYTES * ENTRY_BYTES)

struct descriptor {
    uint64_t self, thread, free, local_free, block_size;
    uint16_t used, other_counts[3];
    uint32_t start, flags; /* in bytes from the descriptor */
    uint16_t capacity, reserved;
    uint64_t thread_free;
};

/* `layout` is the address of the slice that the page must begin in. */
static bool read_page(struct nmt_walk *walk, uint64_t address, const void *layout,
                      struct nmt_mimalloc_page *page)
{
    uint64_t slice = *(const uint64_t *)layout;
    struct descriptor found;

    if ((address != slice && address != slice - slice % STRETCH_BYTES +
                                            slice % STRETCH_BYTES / SLICE_BYTES * ENTRY_BYTES) ||
        !nmt_walk_fetch(walk, address, &found, sizeof(found)))
        return false;
    *page = (struct nmt_mimalloc_page){address + found.start, found.block_size, found.reserved,
                                       found.capacity,        found.used,       found.free,
                                       found.local_free,      found.thread_free};
    return page->start - slice < SLICE_BYTES && nmt_mimalloc_page_is_possible(walk, page);
}

/* Entries stay behind when their pages go. Other memory is given up after its first page. */
static bool add_table(struct nmt_walk *walk, uint64_t table, GHashTable *arenas)
{
    uint64_t first = table;
    uint64_t done = 0;
    bool is_table = false;

    nmt_target_next_piece(walk->memory, &first, table + TABLE_BYTES);
    NMT_FOR_PIECES (piece, size, walk->memory, table, table + TABLE_BYTES) {
        for (uint64_t at = piece; at < piece + size && (is_table || at < first + NMT_PAGE_SIZE);
             at += ENTRY_BYTES) {
            uint64_t slice = table + (at - table) / ENTRY_BYTES * SLICE_BYTES;
            uint64_t descriptor = nmt_walk_word(walk, at);
            struct nmt_mimalloc_page page;

            is_table |= descriptor == slice || descriptor - table < TABLE_BYTES;
            if (slice < done || !read_page(walk, descriptor, &slice, &page))
                continue;
            done = page.start + page.reserved * page.block_size;
            nmt_mimalloc_claim_arena(walk, arenas, descriptor + sizeof(struct descriptor),
                                     page.start, STRETCH_BYTES);
            nmt_mimalloc_add_page(walk, read_page, descriptor, &slice);
        }
    }
    return done;
}

bool nmt_mimalloc_read_slice_tables(struct nmt_walk *walk)
{
    const struct nmt_target_memory *memory = walk->memory;
    g_autoptr(GHashTable) arenas = g_hash_table_new(NULL, NULL);
    bool has_pages = false;

    for (guint i = 0; i < memory->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(memory->vmas, struct nmt_vma, i);

        if (vma->inode || vma->shared || !(vma->prot & PROT_WRITE))
            continue;
        for (uint64_t at = vma->start; nmt_target_next_piece(memory, &at, vma->end);
             at = (at | (STRETCH_BYTES - 1)) + 1) {
            uint64_t table = at - at % STRETCH_BYTES;

            if (at - table < TABLE_BYTES && add_table(walk, table, arenas)) {
                has_pages = true;
                nmt_walk_need(walk, table, table + TABLE_BYTES);
            }
        }
    }
    return has_pages;
}
