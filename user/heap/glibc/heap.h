/*
 * Reading glibc's malloc arenas from outside, as mallinfo2 would inside, while the target runs
 * and without its symbols. Knows the layout of glibc 2.27 to 2.44. The memory may be changing,
 * corrupt or hostile: every pointer is checked, and every walk is bounded.
 */
#pragma once

#include "heap/heap.h"

/* What a walk of the chunks needs. The caller frees the sets, which are NULL without a heap. */
struct nmt_glibc_layout {
    GArray *segments; /* sealed span sets: from each first chunk to the header after the last */
    GArray *extent;   /* those, with the arenas and their top chunks */
    uint64_t mmapped_count;
    bool has_fast_bins;
};

/* `layout` is optional, and is filled in even if the free lists are torn. */
struct nmt_heap nmt_glibc_heap_read(const struct nmt_target_memory *memory,
                                    struct nmt_glibc_layout *layout);

nmt_chunk_model nmt_glibc_chunk_of;
