/*
 * One reader's walk over one heap. The memory may be changing, corrupt or hostile, so every pointer
 * is checked and every loop draws on a budget.
 */
#pragma once

#include "heap/block_list.h"
#include "heap/heap.h"
#include "heap/statics.h"

/* How often a structure that does not add up is read, in case it was being changed. */
#define NMT_WALK_ATTEMPTS 3

struct nmt_walk {
    const struct nmt_target_memory *memory;
    const GArray *statics;         /* struct nmt_static_data */
    struct nmt_block_list *blocks; /* gets each live block; or NULL */
    bool counts_blocks;            /* even where that means reading the whole heap */
    struct nmt_heap heap;
    struct nmt_window window;

    /* The rest is for heap/walk.c and heap/runs.c. */
    struct nmt_cached_page *pages;
    uint64_t budget;
    bool met_hidden;
    GArray *claimed; /* span sets */
    GArray *used;
    GArray *tables;
    GArray *unread;
    GArray *cached; /* uint64_t addresses */
    bool cached_is_sorted;
};

/* Takes the first four members. */
void nmt_walk_begin(struct nmt_walk *walk);
/* Hands over the heap, whose state is NMT_HEAP_UNKNOWN if the process has no such heap. */
struct nmt_heap nmt_walk_end(struct nmt_walk *walk);

/* False, now and from now on, once the walk has taken more steps than any sound heap needs. */
bool nmt_walk_spend(struct nmt_walk *walk, uint64_t steps);

/* Through a cache of pages, for following pointers. */
bool nmt_walk_fetch(struct nmt_walk *walk, uint64_t address, void *buffer, size_t size);
/* The same, but 0 if it cannot be read. */
uint64_t nmt_walk_word(struct nmt_walk *walk, uint64_t address);
/* Makes the next reads see the memory as it is now. */
void nmt_walk_forget(struct nmt_walk *walk);

/* Notes that the reader needs the range, and so fails if part of it is in swap. */
void nmt_walk_need(struct nmt_walk *walk, uint64_t start, uint64_t end);

/* Calls `visit` with the first `size` bytes at each resident multiple of `alignment`. */
void nmt_walk_aligned(struct nmt_walk *walk, uint64_t alignment, size_t size,
                      void (*visit)(uint64_t address, const void *bytes, void *data), void *data);
