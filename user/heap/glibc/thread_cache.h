/* A thread's cache of free chunks is itself a block, which is known by its size and contents. */
#pragma once

#include "heap/walk.h"

bool nmt_glibc_may_be_thread_cache(uint64_t chunk_size);

/*
 * If the block is a cache that holds something, adds that to the heap's `cached`. `unlisted` then
 * gets the addresses of the cached blocks and of the cache.
 */
void nmt_glibc_add_thread_cache(struct nmt_walk *walk, uint64_t block, uint64_t chunk_size,
                                GArray *unlisted);
