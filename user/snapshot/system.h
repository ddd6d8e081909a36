/* Views of a snapshot that has many processes. */
#pragma once

#include "snapshot/snapshot.h"

/* Orders the processes: in a system by how much they grew, and otherwise as they began. */
void nmt_system_rank(struct nmt_snapshot *snapshot);

struct nmt_cgroup_total {
    const char *path; /* NULL for the processes whose cgroup is not known */
    uint64_t processes;
    uint64_t rss;
    uint64_t pss; /* counts a shared page once */
    uint64_t swap;
    uint64_t grown;
    uint64_t usage; /* these two are the kernel's, with page cache and the groups below */
    uint64_t limit;
};

/* Of the live processes and of the ledgers, by PSS. `sum` gets them all. The paths belong to the
 * snapshot. */
GArray *nmt_system_cgroups(const struct nmt_snapshot *snapshot, struct nmt_cgroup_total *sum);
