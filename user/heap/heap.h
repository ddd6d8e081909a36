/* What an allocator's reader finds. */
#pragma once

#include "base/usage.h"
#include "heap/chunks.h"
#include "heap/memory.h"

/* The figures mean something only if nmt_heap_state_has_figures. */
struct nmt_heap {
    enum nmt_heap_state state;
    const char *allocator;   /* static */
    nmt_chunk_model *chunks; /* NULL if blocks are rounded up to `classes` */
    uint64_t arena_count;    /* 0 for an allocator without a lock for each */
    uint64_t in_use;         /* with `cached`, and without `mmapped` */
    uint64_t cached;         /* free, in threads' caches */
    uint64_t mmapped;        /* in blocks that lie outside the arenas, with a mapping each */
    uint64_t free_bytes;
    uint64_t free_resident;
    uint64_t unread; /* torn or damaged, and counted neither as in use nor as free */
    bool has_blocks;
    uint64_t blocks;
    GArray *classes;      /* struct nmt_size_class, by size; or NULL */
    GArray *arenas;       /* sealed span sets, or NULL */
    GArray *free_spans;   /* all in the arenas that is not in use */
    GArray *unread_spans; /* those of `unread` */
    GArray *own;          /* its blocks, its free memory and its tables: nothing of the program's */
};

void nmt_heap_clear(struct nmt_heap *heap);

/* A GArray of struct nmt_heap. */
GArray *nmt_heaps_new(void);

/* A new sealed span set: the `arenas` or `free_spans` of all that have figures; NULL if none has.
 */
GArray *nmt_heaps_arenas(const GArray *heaps);
GArray *nmt_heaps_free_spans(const GArray *heaps);

/* The chunk of a block in any of them. */
struct nmt_span nmt_heaps_chunk_of(const void *heaps, uint64_t address, uint64_t size);

/* A new sealed span set: where any of them may have blocks that it could not list. */
GArray *nmt_heaps_unread(const GArray *heaps);
