/* All that the kernel says of a process at about one moment. */
#pragma once

#include "base/cgroup.h"
#include "base/inheritance.h"
#include "base/patch.h"
#include "heap/heap.h"

struct nmt_reading {
    uint64_t started;
    uint64_t finished;
    GArray *vmas;
    GArray *resident; /* sealed span sets */
    GArray *stacks;
    GArray *patches;       /* struct nmt_patch; NULL if not asked for, or not to be told */
    uint64_t patches_read; /* when */
    uint64_t threads;
    uint64_t repeated; /* resident bytes that are further views of pages, and not in `resident` */
    GArray *heaps;     /* struct nmt_heap; NULL if not asked for */
    struct nmt_cgroup cgroup;
    struct nmt_inheritance inheritance; /* only with NMT_READ_HEAP or NMT_READ_INHERITANCE */
    uint32_t tuned_allocators;          /* see nmt_allocators_tuned_by; only with NMT_READ_STACKS */
    char *comm;
    char *cmdline;
    GPtrArray *studies; /* those of core/studies.h that ran with it, or NULL */
    /* Only for a source that has no descriptor to give for the memory. The handle owns it. */
    const struct nmt_target_memory *memory;
};

enum nmt_reading_part {
    NMT_READ_HEAP = 1 << 0,
    NMT_READ_STACKS = 1 << 1,
    NMT_READ_PATCHES = 1 << 2,
    NMT_READ_BLOCK_COUNTS = 1 << 3, /* even where that means reading a whole heap */
    NMT_READ_ONLY_MAPS = 1 << 4,    /* nothing but `vmas`, and those without their sizes */
    NMT_READ_INHERITANCE = 1 << 6,
    NMT_READ_PRESENT = 1 << 5 /* `resident` is for reading memory, and may exceed RSS */
};

void nmt_reading_free(struct nmt_reading *reading);
