/* tcmalloc's global tables, found by their shapes, and the free blocks that they lead to. */
#pragma once

#include "heap/walk.h"

#define MAX_CLASSES 128
#define PAGE_SHIFT 13
#define LEAF_BITS 18

struct span {
    uint64_t first_page, page_count, next, previous, free_list;
    uint32_t used : 16, class : 8, location : 2;
};

struct nmt_tcmalloc_globals {
    unsigned module;
    uint32_t class_count;
    uint32_t sizes[MAX_CLASSES];
    uint64_t central_lists; /* where that of class 0 has its number */
    uint64_t page_map;      /* the root, which has a leaf for each 2^LEAF_BITS pages; or 0 */
};

/* False if the process has no tcmalloc, or has not used it. */
bool nmt_tcmalloc_find_globals(struct nmt_walk *walk, struct nmt_tcmalloc_globals *globals);

/* The blocks in the threads' caches and the transfer cache, which their spans count as in use. */
void nmt_tcmalloc_add_caches(struct nmt_walk *walk, const struct nmt_tcmalloc_globals *globals);
