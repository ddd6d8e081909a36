/* Reading a process's heap from outside, through a reader of its memory that is passed in. */
#pragma once

#include "base/chunks.h"
#include "base/usage.h"
#include "base/vmas.h"

struct nmt_target_memory {
    bool (*read)(void *data, uint64_t address, void *buffer, size_t size);
    void *data;
    const GArray *vmas;
    const GArray *resident; /* reading any other page would bring it in */
};

/* Only `state` and `allocator` mean anything unless the state is NMT_HEAP_READ or
 * NMT_HEAP_CHANGING. */
struct nmt_heap {
    enum nmt_heap_state state;
    const char *allocator; /* static: whose reader found a heap, or else the first that was tried */
    nmt_chunk_model *chunks;
    uint64_t arena_count;
    uint64_t in_use; /* thread caches count as in use */
    uint64_t free_bytes;
    uint64_t mmapped;   /* in blocks that have a mapping each */
    GArray *arenas;     /* sealed span sets, or NULL */
    GArray *free_spans; /* free chunks, and the arenas' unused reserve */
};

void nmt_heap_clear(struct nmt_heap *heap);
