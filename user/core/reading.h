/* All that /proc says of a process at about one moment. Taking one needs nothing else of ours. */
#pragma once

#include "heap/heap.h"
#include "proc/cgroup.h"
#include "proc/proc.h"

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
    struct nmt_heap heap;
    struct nmt_cgroup cgroup;
    char *comm;
    char *cmdline;
};

enum nmt_reading_part {
    NMT_READ_HEAP = 1 << 0,
    NMT_READ_STACKS = 1 << 1,
    NMT_READ_PATCHES = 1 << 2
};

/* `parts` names the costly ones to include. Fails if the process exits or execs meanwhile. */
struct nmt_reading *nmt_reading_take(const struct nmt_proc *proc, unsigned parts, GError **error);
void nmt_reading_free(struct nmt_reading *reading);
