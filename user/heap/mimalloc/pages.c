#include "heap/mimalloc/pages.h"

#include <string.h>

#define THREAD_FREE_FLAGS 3

static bool add_blocks(struct nmt_walk *walk, const struct nmt_mimalloc_page *page)
{
    g_autofree uint8_t *is_free = g_malloc0(page->reserved);
    struct nmt_run run = {page->start, page->block_size, page->capacity, is_free, NULL};
    int64_t listed[] = {
        nmt_runs_mark_list(walk, &run, is_free, page->free),
        nmt_runs_mark_list(walk, &run, is_free, page->local_free),
        nmt_runs_mark_list(walk, &run, is_free, page->thread_free & ~(uint64_t)THREAD_FREE_FLAGS)};

    if ((listed[0] | listed[1] | listed[2]) < 0 ||
        listed[0] + listed[1] + page->used != page->capacity)
        return false;
    memset(is_free + page->capacity, true, page->reserved - page->capacity);
    run.count = page->reserved;
    nmt_runs_add(walk, &run);
    return true;
}

void nmt_mimalloc_add_page(struct nmt_walk *walk, nmt_mimalloc_page_reader *read,
                           uint64_t descriptor, const void *layout)
{
    struct nmt_span torn = {0};

    for (int attempt = 0; attempt < NMT_WALK_ATTEMPTS; attempt++, nmt_walk_forget(walk)) {
        struct nmt_mimalloc_page page;

        if (!read(walk, descriptor, layout, &page) || !page.reserved || !page.block_size ||
            page.block_size > UINT64_MAX / NMT_MAX_RUN_BLOCKS / 2 ||
            !nmt_walk_spend(walk, page.reserved))
            break;
        if (page.capacity <= page.reserved && add_blocks(walk, &page))
            return;
        torn = (struct nmt_span){page.start, page.start + page.reserved * page.block_size, 0};
    }
    nmt_runs_give_up(walk, torn.start, torn.end);
}

bool nmt_mimalloc_page_is_possible(const struct nmt_walk *walk,
                                   const struct nmt_mimalloc_page *page)
{
    return page->reserved && page->used <= page->reserved &&
           page->block_size % sizeof(uint64_t) == 0 &&
           nmt_target_is_private(walk->memory, page->start, page->start + page->block_size);
}
