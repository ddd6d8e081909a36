/* From live tables to a snapshot. */
#pragma once

#include "core/process.h"
#include "snapshot/snapshot.h"

enum nmt_freeze_part {
    NMT_FREEZE_SITES = 1 << 0,
    NMT_FREEZE_TIMELINE = 1 << 1
};

/* The tables as they stand, with residency from the last reading; and the costly `parts`. */
struct nmt_process_info *nmt_freeze_parts(struct nmt_process *process, uint64_t now,
                                          unsigned parts);

static inline struct nmt_process_info *nmt_freeze_process(struct nmt_process *process, uint64_t now)
{
    return nmt_freeze_parts(process, now, NMT_FREEZE_SITES | NMT_FREEZE_TIMELINE);
}

/* No tables: only who it is, and the interval that its journal has just closed. */
struct nmt_process_info *nmt_freeze_interval(struct nmt_process *process, uint64_t now);

/* A snapshot of this machine and moment, with no processes yet. */
struct nmt_snapshot *nmt_freeze_begin(const struct nmt_context *context, uint64_t now);
