/* The heaps of a process, and its census. Strings and refs are as in snapshot/snapshot.h. */
#pragma once

#include "base/usage.h"
#include "snapshot/schema.h"

/* Between the steps of a holder. */
#define NMT_HOLDER_ARROW " → "
#define NMT_UNREACHED_HOLDER "(no pointer found, but not known to be lost)"

/* One allocator's, as struct nmt_heap has them. */
struct nmt_heap_info {
    uint8_t state;
    uint64_t arenas;
    uint64_t in_use;
    uint64_t free_bytes;
    uint64_t free_resident;
    uint64_t mmapped;
    const char *allocator; /* optional only in format 1's `heap` */
    uint64_t cached;
    uint64_t unread;
    bool has_blocks;
    uint64_t blocks;
    GArray *classes; /* struct nmt_size_class, those that waste most first */
};

/* What the program holds: neither free nor in a thread's cache. */
static inline uint64_t nmt_heap_live_bytes(const struct nmt_heap_info *heap)
{
    return heap->in_use + heap->mmapped - MIN(heap->cached, heap->in_use);
}

struct nmt_group_site {
    uint32_t site_ref;
    uint64_t bytes; /* as they were asked for */
};

struct nmt_census_group {
    const char *type;
    const char *holder; /* optional: NULL if it is lost, or if holders were given up */
    bool is_lost;
    uint64_t bytes;
    uint64_t count;
    /* The part of a lost group that only its blocks of `type` lead to. */
    uint64_t indirect_bytes;
    uint64_t indirect_count;
    const char *sample; /* optional: some of the target's own text */
    GArray *sites;      /* struct nmt_group_site, largest first: of its blocks that a trace saw */
    uint64_t traced_bytes; /* of all those blocks */
};

struct nmt_census_info {
    bool is_taken;
    bool has_holders;
    bool knows_lost;
    bool has_registers;
    uint64_t duration;
    uint64_t bytes;
    uint64_t count;
    uint64_t lost_bytes;
    uint64_t lost_count;
    /* Blocks that a trace knew before the census and after it, and those of them that it listed. */
    uint64_t traced_count;
    uint64_t traced_listed;
    GArray *groups; /* struct nmt_census_group, largest first */
};

extern const struct nmt_schema nmt_heap_schema, nmt_census_schema, nmt_census_group_schema;
