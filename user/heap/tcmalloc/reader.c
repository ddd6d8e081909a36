/* tcmalloc's page map leads from the first page of each span to its descriptor. */
#include "heap/tcmalloc/reader.h"

#include <string.h>

#include "heap/runs.h"
#include "heap/tcmalloc/globals.h"

#define LOCATION_IN_USE 0
#define MAX_PAGES (UINT64_C(1) << (47 - PAGE_SHIFT))

struct reading {
    struct nmt_walk *walk;
    struct nmt_tcmalloc_globals globals;
    uint8_t *is_free;
    uint64_t next_page; /* after the last span */
};

static bool add_blocks(const struct reading *reading, const struct span *span)
{
    uint64_t size = span->page_count << PAGE_SHIFT;
    struct nmt_run run = {.start = span->first_page << PAGE_SHIFT, .block_size = size, .count = 1};

    if (span->class >= reading->globals.class_count)
        return false;
    if (span->class) {
        run.block_size = reading->globals.sizes[span->class];
        run.count = (uint32_t)MIN(size / run.block_size, NMT_MAX_RUN_BLOCKS);
        run.is_free = memset(reading->is_free, 0, run.count);
        int64_t free_count =
            nmt_runs_mark_list(reading->walk, &run, reading->is_free, span->free_list);
        if (free_count < 0 || free_count + span->used != run.count)
            return false;
    }
    nmt_runs_add(reading->walk, &run);
    return true;
}

/* The entries of a span's inner pages are stale, and lead to spans that begin elsewhere. */
static void add_span(struct reading *reading, uint64_t page, uint64_t address)
{
    struct nmt_walk *walk = reading->walk;
    uint64_t end = 0;
    struct span span;

    for (int attempt = 0; attempt < NMT_WALK_ATTEMPTS; attempt++, nmt_walk_forget(walk)) {
        if (!nmt_walk_fetch(walk, address, &span, sizeof(span)) || span.first_page != page ||
            span.page_count >= MAX_PAGES ||
            !nmt_runs_claim(walk, page << PAGE_SHIFT, (page + span.page_count) << PAGE_SHIFT))
            break;
        end = reading->next_page = page + span.page_count;
        if (span.location != LOCATION_IN_USE || add_blocks(reading, &span))
            return;
    }
    nmt_runs_give_up(walk, page << PAGE_SHIFT, end << PAGE_SHIFT);
}

static void add_leaf(struct reading *reading, uint64_t index)
{
    struct nmt_walk *walk = reading->walk;
    uint64_t entry = reading->globals.page_map + index * sizeof(uint64_t);
    uint64_t leaf = nmt_ranges_find(walk->memory->resident, entry) ? nmt_walk_word(walk, entry) : 0;
    uint64_t end = leaf + (sizeof(uint64_t) << LEAF_BITS);

    nmt_walk_need(walk, entry, entry + sizeof(entry));
    if (leaf % sizeof(uint64_t) || !nmt_runs_claim_table(walk, leaf, end))
        return;
    nmt_walk_need(walk, leaf, end);
    NMT_FOR_PIECES (at, size, walk->memory, leaf, end) {
        const uint64_t *spans = nmt_window_at(&walk->window, at, size);
        uint64_t first = (index << LEAF_BITS) + (at - leaf) / sizeof(uint64_t);

        for (size_t i = 0; i < size / sizeof(*spans) && nmt_walk_spend(walk, 1); i++)
            if (spans[i] && first + i >= reading->next_page)
                add_span(reading, first + i, spans[i]);
    }
}

void nmt_tcmalloc_read(struct nmt_walk *walk)
{
    struct reading reading = {.walk = walk};
    uint64_t next_leaf = 0;

    if (!nmt_tcmalloc_find_globals(walk, &reading.globals))
        return;
    if (!reading.globals.page_map) {
        walk->heap.state = walk->met_hidden ? NMT_HEAP_SWAPPED : NMT_HEAP_TORN;
        return;
    }
    g_autofree uint8_t *is_free = reading.is_free = g_malloc(NMT_MAX_RUN_BLOCKS);
    nmt_tcmalloc_add_caches(walk, &reading.globals);
    for (guint i = 0; i < walk->memory->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(walk->memory->vmas, struct nmt_vma, i);

        if (vma->inode || !(vma->prot & PROT_WRITE))
            continue;
        for (next_leaf = MAX(next_leaf, vma->start >> (PAGE_SHIFT + LEAF_BITS));
             next_leaf <= (vma->end - 1) >> (PAGE_SHIFT + LEAF_BITS) && nmt_walk_spend(walk, 1);
             next_leaf++)
            add_leaf(&reading, next_leaf);
    }
    nmt_runs_close(walk);
}
