/* The terms of docs/ledger.md, which the live tables and snapshots share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/levels.h"

struct nmt_malloc_usage {
    uint64_t bytes;
    uint64_t count;
    uint64_t peak_bytes;
    uint64_t peak_count; /* the count when the bytes peaked */
    uint64_t allocations;
    uint64_t allocated_bytes;
};

/* Net of the malloc blocks that lie in the mappings. */
struct nmt_mmap_usage {
    uint64_t reserved;
    uint64_t committed;
    uint64_t peak_committed;
};

/* What a row held when its whole process was at a peak. Unlike rows' own peaks, these add up. */
struct nmt_peak_usage {
    uint64_t bytes; /* these two at the malloc peak */
    uint64_t count;
    uint64_t with_mappings; /* at the peak of malloc and the program's own mappings together */
};

/* Resident bytes when the OOM killer struck, as estimated; and those of them that had just come. */
struct nmt_death_usage {
    uint64_t bytes;
    uint64_t gained;
};

struct nmt_usage {
    uint64_t resident;
    struct nmt_malloc_usage malloc;
    struct nmt_mmap_usage mmap;
    /* Only in a snapshot's total, categories and sites. */
    struct nmt_peak_usage at_peak;
    struct nmt_death_usage at_death;
};

static inline uint64_t nmt_usage_reserved(const struct nmt_usage *usage)
{
    return usage->malloc.bytes + usage->mmap.reserved;
}

static inline uint64_t nmt_usage_committed(const struct nmt_usage *usage)
{
    return usage->malloc.bytes + usage->mmap.committed;
}

/* Adds or takes away all but the peaks, which do not add up. */
void nmt_usage_add(struct nmt_usage *sum, const struct nmt_usage *part, int sign);

/* Small is up to a page, and Large starts where glibc begins to use mmap. */
enum nmt_size_band {
    NMT_BAND_SMALL,
    NMT_BAND_MEDIUM,
    NMT_BAND_LARGE,
    NMT_BAND_COUNT
};

static inline enum nmt_size_band nmt_size_band_of(uint64_t bytes)
{
    return bytes <= 4096 ? NMT_BAND_SMALL : bytes < 131072 ? NMT_BAND_MEDIUM : NMT_BAND_LARGE;
}

struct nmt_traffic {
    uint64_t allocations;
    uint64_t allocated_bytes;
    uint64_t moves; /* calls of realloc and mremap that changed the address */
    uint64_t moved_bytes;
};

/* Snapshots store the values of these enums: add to the end only. */

enum nmt_timed_kind {
    NMT_TIMED_STALL,    /* bytes asked for */
    NMT_TIMED_COMMIT,   /* bytes that were not accessible before */
    NMT_TIMED_UNCOMMIT, /* bytes that were accessible, and no longer are */
    NMT_TIMED_RELEASE,  /* resident bytes that an allocator gave back */
    NMT_TIMED_KIND_COUNT
};

/* What happened in one interval. */
struct nmt_activity {
    struct nmt_traffic bands[NMT_BAND_COUNT];
    /* Of all timed events, also those that there was no room to list. */
    uint64_t counts[NMT_TIMED_KIND_COUNT];
    uint64_t bytes[NMT_TIMED_KIND_COUNT];
};

/* What a level measures, as bits. Outputs test these, and never the level. */
enum nmt_figure {
    NMT_FIGURE_HISTORY = 1 << 0, /* mapping calls over time: peaks, growth and a timeline */
    NMT_FIGURE_BLOCKS = 1 << 1,  /* every allocator call, so exact malloc figures */
    NMT_FIGURE_SITES = 1 << 2,   /* call stacks */
    NMT_FIGURE_TOUCHES = 1 << 3, /* sampled page faults, so estimates of who made pages resident */
    NMT_FIGURE_SAMPLES = 1 << 4, /* bursts of allocator calls, so inferred sites for a census */
    NMT_FIGURE_GROWTH = 1 << 5   /* repeated censuses, so a history of each group */
};

enum nmt_site_kind {
    NMT_SITE_MALLOC,
    NMT_SITE_MMAP,
    NMT_SITE_FAULT,
    NMT_SITE_OBJECTS, /* in a runtime's collected heap */
    NMT_SITE_TASKS,   /* the stacks of a runtime's own threads. The last frame started them. */
    NMT_SITE_KIND_COUNT
};

static inline bool nmt_site_kind_is_of_runtime(enum nmt_site_kind kind)
{
    return kind == NMT_SITE_OBJECTS || kind == NMT_SITE_TASKS;
}

enum nmt_origin {
    NMT_ORIGIN_RULE,
    NMT_ORIGIN_RUNTIME,
    NMT_ORIGIN_BUILTIN,
    NMT_ORIGIN_MODULE,
    NMT_ORIGIN_COUNT
};

/* Why a stack has no more frames. */
enum nmt_stack_end {
    NMT_END_ENTRY,
    NMT_END_DEPTH,
    NMT_END_NO_UNWIND_INFO,
    NMT_END_STACK_BYTES,
    NMT_END_LOST,
    NMT_END_SITE_LIMIT,
    NMT_END_COUNT
};

/* In the order that --leaks ranks them. */
enum nmt_trend {
    NMT_TREND_GROWING,
    NMT_TREND_FILLED,
    NMT_TREND_CHURN,
    NMT_TREND_COUNT
};

enum nmt_mapping_kind {
    NMT_MAPPING_ANONYMOUS,
    NMT_MAPPING_ALLOCATOR,
    NMT_MAPPING_STACK,
    NMT_MAPPING_ELF,
    NMT_MAPPING_FILE,
    NMT_MAPPING_SHARED,
    NMT_MAPPING_PREEXISTING, /* anonymous, and older than the trace */
    NMT_MAPPING_UNEXPLAINED, /* anonymous, and made without an event */
    NMT_MAPPING_KIND_COUNT
};

static inline bool nmt_mapping_is_private_anonymous(enum nmt_mapping_kind kind)
{
    return kind == NMT_MAPPING_ANONYMOUS || kind == NMT_MAPPING_ALLOCATOR ||
           kind == NMT_MAPPING_PREEXISTING || kind == NMT_MAPPING_UNEXPLAINED;
}

enum nmt_heap_state {
    NMT_HEAP_UNKNOWN,
    NMT_HEAP_READ,
    NMT_HEAP_CHANGING, /* every list was sound, but the heap changed between them */
    NMT_HEAP_TORN,
    NMT_HEAP_SWAPPED,
    NMT_HEAP_STATE_COUNT
};

static inline bool nmt_heap_state_has_figures(enum nmt_heap_state state)
{
    return state == NMT_HEAP_READ || state == NMT_HEAP_CHANGING;
}

/* An allocator's blocks of one size, and the free memory that only that size can use. */
struct nmt_size_class {
    uint64_t size;
    uint64_t blocks;
    uint64_t free_resident;
    bool is_range; /* free chunks from half the size up to it; `blocks` is unknown */
};

/* The words for each enum, NULL-terminated. */
extern const char *const nmt_size_band_names[];
extern const char *const nmt_timed_kind_names[];
extern const char *const nmt_level_names[];
extern const char *const nmt_site_kind_names[];
extern const char *const nmt_origin_names[];
extern const char *const nmt_stack_end_names[];
extern const char *const nmt_trend_names[];
extern const char *const nmt_mapping_kind_names[];
extern const char *const nmt_heap_state_names[];

/* Categories that the code itself refers to. Rules and modules add the rest. */
enum nmt_category {
    NMT_CATEGORY_NONE,
    NMT_CATEGORY_ALLOCATOR,
    NMT_CATEGORY_BEFORE_ATTACH,
    NMT_CATEGORY_UNEXPLAINED,
    NMT_CATEGORY_UNTRACKED,
    NMT_CATEGORY_THREAD,
    NMT_CATEGORY_UNKNOWN_CODE,
    NMT_CATEGORY_SINCE_READING, /* what RSS gained between the last reading and death */
    NMT_CATEGORY_OTHER_MODULES, /* those that came too late to get a category each */
    NMT_CATEGORY_HEAP,          /* of any age, where allocator calls are only sampled */
    NMT_CATEGORY_FIXED_COUNT
};

extern const char *const nmt_category_names[NMT_CATEGORY_FIXED_COUNT];
