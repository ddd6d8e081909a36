/* Makes a cgroup's ledger from looks at it: rows that add up to its usage, and their growth. */
#pragma once

#include "snapshot/cgroup.h"

/* The sizes at its last looks. */
struct nmt_cgroup_history;

struct nmt_cgroup_history *nmt_cgroup_history_new(void);
void nmt_cgroup_history_free(struct nmt_cgroup_history *history);

/*
 * Takes a look into the history, and fills in the figures, rows and growth of `cgroup`, which comes
 * with its holdings, the largest first. `charges` is zeroed if there is no controller to ask. A
 * look within `spacing` of the one before the last takes the place of the last.
 */
void nmt_cgroup_ledger_make(struct nmt_cgroup_info *cgroup, const struct nmt_charges *charges,
                            struct nmt_cgroup_history *history, uint64_t now, uint64_t spacing);
