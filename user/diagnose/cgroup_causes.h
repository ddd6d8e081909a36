/* The causes that lie outside RSS: what descriptors hold, and the rows of a cgroup. */
#pragma once

#include "diagnose/cause.h"

/* Appends those that fall to the process: what it holds, and what its cgroup's first one stands
 * for. */
void nmt_cgroup_causes_add(GArray *causes, const struct nmt_snapshot *snapshot,
                           const struct nmt_process_info *process);

static inline bool nmt_cause_is_reclaimable(const struct nmt_cause *cause)
{
    return cause->charge && nmt_charge_is_reclaimable(cause->charge);
}
