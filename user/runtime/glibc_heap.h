/*
 * Reading glibc's malloc arenas from outside, as mallinfo2 would inside, while the target runs
 * and without its symbols. Knows the layout of glibc 2.27 to 2.42. The memory may be changing,
 * corrupt or hostile: every pointer is checked, and every walk is bounded.
 */
#pragma once

#include "base/usage.h"
#include "proc/maps.h"

struct nmt_target_memory {
    bool (*read)(void *data, uint64_t address, void *buffer, size_t size);
    void *data;
    const GArray *vmas;
    const GArray *resident; /* reading any other page would bring it in */
};

/* Only `state` means anything unless it is NMT_HEAP_READ or NMT_HEAP_CHANGING. */
struct nmt_glibc_heap {
    enum nmt_heap_state state;
    uint64_t arena_count;
    uint64_t in_use;     /* mallinfo2's uordblks; thread caches count as in use */
    uint64_t free_bytes; /* its fordblks */
    uint64_t mmapped;    /* its hblkhd */
    GArray *arenas;      /* sealed span sets, or NULL */
    GArray *free_spans;  /* free chunks, and the arenas' unused reserve */
};

struct nmt_glibc_heap nmt_glibc_heap_read(const struct nmt_target_memory *memory);
void nmt_glibc_heap_clear(struct nmt_glibc_heap *heap);
