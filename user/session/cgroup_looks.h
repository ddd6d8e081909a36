/* Looks at the cgroups of some processes, and at others by name. A look can block for long. */
#pragma once

#include "snapshot/snapshot.h"

struct nmt_cgroup_looks;

/* `paths` are as people type them, and may be NULL. Without `finds_holders` it reads no process. */
struct nmt_cgroup_looks *nmt_cgroup_looks_new(const char *mount, const GPtrArray *paths,
                                              bool finds_holders);
void nmt_cgroup_looks_free(struct nmt_cgroup_looks *looks);

/*
 * A new snapshot with nothing but `cgroups`. One whose processes have all ended stays as it was
 * last seen with them. For `spacing`, see nmt_cgroup_ledger_make.
 */
struct nmt_snapshot *nmt_cgroup_looks_take(struct nmt_cgroup_looks *looks, const GArray *pids,
                                           uint64_t spacing);
