/* The causes that lie outside RSS: what descriptors hold, and the rows of a cgroup. */
#pragma once

#include "diagnose/cause.h"

/* Appends all, or those that fall to `process`. A cgroup's own rows fall to its first process. */
void nmt_cgroup_causes_add(GArray *causes, const struct nmt_snapshot *snapshot,
                           const struct nmt_process_info *process);
