/* A snapshot's causes, in rank order. */
#pragma once

#include "diagnose/cause.h"

#define NMT_SHOWN_CAUSES 5

/* A GArray of them, which borrows the snapshot. For all its processes if `process` is NULL. */
GArray *nmt_causes(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process);

static inline const struct nmt_cause *nmt_cause_at(const GArray *causes, guint index)
{
    return &g_array_index(causes, struct nmt_cause, index);
}
