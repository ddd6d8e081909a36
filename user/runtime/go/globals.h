/* The runtime's variables, which stripping leaves nameless, found in the code that uses them. */
#pragma once

#include "runtime/go/table.h"

/* The addresses that they were linked at; 0 for any that was not found. */
struct nmt_go_globals {
    uint64_t spans;        /* mheap_.allspans, which its sweepgen comes just before */
    uint64_t stats;        /* memstats */
    uint64_t goroutines;   /* allgs */
    uint64_t buckets;      /* mbuckets */
    uint64_t profile_rate; /* MemProfileRate */
    /* Where each thread keeps its goroutine, from the thread pointer; or where that offset is. */
    int64_t thread_slot;
    uint64_t thread_slot_holder;
};

/* The caller holds the image's lock. */
struct nmt_go_globals nmt_go_globals_find(struct nmt_image *image, const struct nmt_go_table *table,
                                          const struct nmt_go_layout *layout);
