/* The heaps of a process, and its census. Strings and refs are as in snapshot/snapshot.h. */
#pragma once

#include <string.h>

#include "base/usage.h"
#include "snapshot/schema.h"

/* Between the steps of a holder. */
#define NMT_HOLDER_ARROW " → "
#define NMT_MAX_MOMENTS 40
#define NMT_UNREACHED_HOLDER "(no pointer found, but not known to be lost)"

/* The length of a holder's first step; 0 for NULL. */
static inline size_t nmt_holder_root_length(const char *holder)
{
    const char *arrow = holder ? strstr(holder, NMT_HOLDER_ARROW) : NULL;

    return arrow ? (size_t)(arrow - holder) : holder ? strlen(holder) : 0;
}

/* A new string: that step, or "" for NULL. */
static inline char *nmt_holder_root(const char *holder)
{
    return g_strndup(holder ? holder : "", nmt_holder_root_length(holder));
}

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
    bool is_tuned;   /* its environment already tells it to give memory back */
};

/* What the program holds: neither free nor in a thread's cache. */
static inline uint64_t nmt_heap_live_bytes(const struct nmt_heap_info *heap)
{
    return heap->in_use + heap->mmapped - MIN(heap->cached, heap->in_use);
}

/* One site's part of a group. All but `bytes` count resident bytes. */
struct nmt_group_site {
    uint32_t site_ref;
    uint64_t bytes;    /* that an exact trace saw it ask for */
    uint64_t estimate; /* all that it is given */
    uint64_t inferred; /* the part of that which was not traced exactly */
    /* The evidence: how many of its blocks of these sizes were seen, and are here or in a group
     * that differs only in size. */
    uint64_t candidates;
    uint64_t samples;
    uint64_t seen_bytes;  /* of those that are here */
    uint64_t top_samples; /* of those, the ones that no other lost block holds */
};

/* One of a trace's censuses. */
struct nmt_census_moment {
    uint64_t time; /* since the trace began */
    bool knows_lost;
    uint64_t bytes;
};

struct nmt_past_size {
    uint64_t resident;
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
    uint64_t resident;
    GArray *history;    /* struct nmt_past_size for each moment; or empty */
    uint64_t new_count; /* blocks gained since the first moment */
    /* The bytes of `holder` that name its variable, if a language has dots in that; or else 0. */
    uint32_t root_length;
    /* The parts of `resident` on pages from the parent that forked it; see base/inheritance.h. */
    uint64_t shared;
    uint64_t copied;
    /* If `holder` begins with a module and an offset: the bytes from there that were taken for one
     * variable. 0 in older files. */
    uint64_t root_span;
};

/* Whether nothing but their size is known of blocks of this type. */
static inline bool nmt_type_is_only_size(const char *type)
{
    return g_str_has_suffix(type, "-byte block") || g_str_has_suffix(type, " KiB");
}

/* The census's own names, for sizes, text and the parts of containers, have a space or are "text".
 */
static inline bool nmt_type_is_of_program(const char *type)
{
    return !g_str_equal(type, "text") && strcspn(type, " ") >= strcspn(type, "<");
}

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
    /* Private anonymous memory that is neither a stack nor a known allocator's. It has no blocks.
     */
    struct nmt_census_group outside;
    GArray *moments;         /* struct nmt_census_moment; the last is this census */
    uint64_t least_seen_ppb; /* of all allocations, bursts saw at least this share */
};

/* What level sampled did to one process. */
struct nmt_sampling_info {
    uint64_t bursts;
    uint64_t gaps; /* 0 if the probes stayed in */
    uint64_t samples;
    uint64_t cost; /* to the target, as estimated */
};

extern const struct nmt_schema nmt_heap_schema, nmt_census_schema, nmt_census_group_schema;
