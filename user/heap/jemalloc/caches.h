/* The blocks in jemalloc's thread caches, which its slabs count as in use. */
#pragma once

#include "heap/walk.h"

/*
 * With statistics built in, each arena lists its threads' caches. `candidates` are uint64_t words
 * of the metadata, among which are the heads of those lists. Returns, sorted, an address within
 * each block that is itself a cache.
 */
GArray *nmt_jemalloc_add_caches(struct nmt_walk *walk, const GArray *candidates);
