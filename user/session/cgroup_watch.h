/* Keeps the ledgers of cgroups up to date, on a thread of its own, since a look can block. */
#pragma once

#include "snapshot/snapshot.h"

struct nmt_cgroup_watch;

/*
 * It covers the cgroups of the processes that it is given, and `paths`, which may be NULL, even if
 * they are empty or missing. Without `finds_holders` it reads no descriptors. A frugal one
 * slows down after its first few looks, and any other after a minute.
 */
struct nmt_cgroup_watch *nmt_cgroup_watch_start(const GPtrArray *paths, bool finds_holders,
                                                bool is_frugal);
void nmt_cgroup_watch_free(struct nmt_cgroup_watch *watch);

/* A GArray of pid_t, which is copied. Looks begin with the first call. */
void nmt_cgroup_watch_set_pids(struct nmt_cgroup_watch *watch, const GArray *pids);

/* Adds the ledgers to a snapshot. It waits up to `patience` for a fresh look, or for the first. */
void nmt_cgroup_watch_freeze(struct nmt_cgroup_watch *watch, struct nmt_snapshot *snapshot,
                             bool is_fresh, uint64_t patience);
