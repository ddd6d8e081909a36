/* What is asked of all allocators together. */
#pragma once

#include "heap/block_list.h"
#include "heap/heap.h"

/*
 * A new GArray of struct nmt_heap: one for each allocator that has a heap in the process. `blocks`
 * is optional, and gets every live block. `counts_blocks` allows reading a whole heap to count
 * them.
 */
GArray *nmt_allocators_read_heaps(const struct nmt_target_memory *memory,
                                  struct nmt_block_list *blocks, bool counts_blocks);

/* Whether the allocator of that name is part of a C library. */
bool nmt_allocators_is_of_c_library(const char *name);

/* Whether a file of that name is a C library. */
bool nmt_allocators_is_c_library(const char *name);

/* A bit for each allocator whose settings for giving memory back are in the environment. */
uint32_t nmt_allocators_tuned_by(const char *environment, size_t size);
bool nmt_allocators_is_among(const char *name, uint32_t bits);

/* A second reading of such a heap usually succeeds. `heaps` may be NULL. */
#define NMT_HEAP_TRIES 3
bool nmt_allocators_any_torn(const GArray *heaps);
