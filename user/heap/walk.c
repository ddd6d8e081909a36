#include "heap/walk.h"

#include <string.h>

#define CACHED_PAGES 128
#define LEAST_BUDGET (4 * NMT_MIB)
#define READ_STEPS 64

struct nmt_cached_page {
    uint64_t address;
    uint8_t bytes[NMT_PAGE_SIZE];
};

void nmt_walk_begin(struct nmt_walk *walk)
{
    nmt_window_init(&walk->window, walk->memory);
    walk->budget = LEAST_BUDGET + nmt_spans_measure(walk->memory->resident, 0, UINT64_MAX);
    walk->claimed = nmt_spans_new();
    walk->used = nmt_spans_new();
    walk->tables = nmt_spans_new();
    walk->unread = nmt_spans_new();
    walk->cached = g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

struct nmt_heap nmt_walk_end(struct nmt_walk *walk)
{
    nmt_window_clear(&walk->window);
    g_free(walk->pages);
    g_array_unref(walk->claimed);
    g_array_unref(walk->used);
    g_array_unref(walk->tables);
    walk->heap.unread_spans = walk->unread;
    g_array_unref(walk->cached);
    return walk->heap;
}

bool nmt_walk_spend(struct nmt_walk *walk, uint64_t steps)
{
    walk->budget = nmt_excess(walk->budget, steps);
    return walk->budget;
}

void nmt_walk_need(struct nmt_walk *walk, uint64_t start, uint64_t end)
{
    walk->met_hidden |= nmt_target_hides(walk->memory, start, end);
}

static const uint8_t *page_at(struct nmt_walk *walk, uint64_t address)
{
    if (!walk->pages)
        walk->pages = g_new0(struct nmt_cached_page, CACHED_PAGES);
    struct nmt_cached_page *page = &walk->pages[nmt_hash_word(address) % CACHED_PAGES];

    if (address && page->address == address)
        return page->bytes;
    page->address = 0;
    if (!nmt_walk_spend(walk, READ_STEPS) ||
        !nmt_target_fetch(walk->memory, address, page->bytes, NMT_PAGE_SIZE)) {
        nmt_walk_need(walk, address, address + NMT_PAGE_SIZE);
        return NULL;
    }
    page->address = address;
    return page->bytes;
}

bool nmt_walk_fetch(struct nmt_walk *walk, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % NMT_PAGE_SIZE;
        size_t part = MIN(size - done, NMT_PAGE_SIZE - offset);
        const uint8_t *page = page_at(walk, address + done - offset);

        if (!page)
            return false;
        memcpy((uint8_t *)buffer + done, page + offset, part);
        done += part;
    }
    return nmt_walk_spend(walk, 1);
}

uint64_t nmt_walk_word(struct nmt_walk *walk, uint64_t address)
{
    uint64_t word;

    return nmt_walk_fetch(walk, address, &word, sizeof(word)) ? word : 0;
}

void nmt_walk_forget(struct nmt_walk *walk)
{
    for (size_t i = 0; walk->pages && i < CACHED_PAGES; i++)
        walk->pages[i].address = 0;
    walk->window.end = walk->window.start;
}

void nmt_walk_aligned(struct nmt_walk *walk, uint64_t alignment, size_t size,
                      void (*visit)(uint64_t address, const void *bytes, void *data), void *data)
{
    const struct nmt_target_memory *memory = walk->memory;
    g_autofree void *bytes = g_malloc(size);

    for (guint i = 0; i < memory->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(memory->vmas, struct nmt_vma, i);

        if (vma->inode || vma->shared || !(vma->prot & PROT_WRITE))
            continue;
        for (uint64_t at = vma->start; nmt_target_next_piece(memory, &at, vma->end);
             at = (at | (alignment - 1)) + 1)
            if (at % alignment == 0 && nmt_target_fetch(memory, at, bytes, size))
                visit(at, bytes, data);
    }
}
