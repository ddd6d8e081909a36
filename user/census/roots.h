/* Where chains of pointers begin: all memory that a program can have written, and no allocator's.
 */
#pragma once

#include "census/modules.h"

/* A block goes to the first of these that reaches it. */
enum nmt_root_kind {
    NMT_ROOT_GLOBAL,
    NMT_ROOT_THREAD_LOCAL,
    NMT_ROOT_STACK, /* and registers */
    NMT_ROOT_MAPPING,
    NMT_ROOT_KIND_COUNT
};

struct nmt_root {
    uint64_t start;
    uint64_t end;
    enum nmt_root_kind kind;
    char *name;                            /* NULL for globals */
    const struct nmt_thread_state *thread; /* for registers, which have no addresses; the view's */
};

/* A GArray of struct nmt_root, by kind and then by address. `heaps` are struct nmt_heap. */
GArray *nmt_roots_find(const struct nmt_census_view *view, const GArray *heaps,
                       const struct nmt_census_modules *modules);
