/* What mimalloc 2 and 3 share: pages of equal blocks, each with three free lists. */
#pragma once

#include "heap/runs.h"

#define SLICE_BYTES (64 * NMT_KIB)

struct nmt_mimalloc_page {
    uint64_t start;
    uint64_t block_size;
    uint32_t reserved; /* how many blocks fit */
    uint32_t capacity; /* how many have ever been on a list */
    uint32_t used;     /* with those that other threads have freed */
    uint64_t free, local_free, thread_free;
};

/* Reads the page's descriptor, or returns false if that is not one of a page in use. */
typedef bool nmt_mimalloc_page_reader(struct nmt_walk *walk, uint64_t descriptor,
                                      const void *layout, struct nmt_mimalloc_page *page);

void nmt_mimalloc_add_page(struct nmt_walk *walk, nmt_mimalloc_page_reader *read,
                           uint64_t descriptor, const void *layout);

bool nmt_mimalloc_page_is_possible(const struct nmt_walk *walk,
                                   const struct nmt_mimalloc_page *page);

/*
 * Claims the arena that is named somewhere from `tail` on in a page's descriptor, unless it is in
 * `claimed`. An arena begins at the multiple of `alignment` at or below its header.
 */
void nmt_mimalloc_claim_arena(struct nmt_walk *walk, GHashTable *claimed, uint64_t tail,
                              uint64_t page_start, uint64_t alignment);

/* These return whether the process has a heap of that version. */
bool nmt_mimalloc_read_segments(struct nmt_walk *walk);
bool nmt_mimalloc_read_page_map(struct nmt_walk *walk);
bool nmt_mimalloc_read_slice_tables(struct nmt_walk *walk);
