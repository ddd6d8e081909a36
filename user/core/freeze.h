/* From live tables to a snapshot. */
#pragma once

#include "core/naming.h"
#include "core/process.h"

enum nmt_freeze_part {
    NMT_FREEZE_SITES = 1 << 0,
    NMT_FREEZE_TIMELINE = 1 << 1
};

/* The slowest step but naming. For a process that has exited, any thread may take it. */
struct nmt_ledger *nmt_freeze_ledger(struct nmt_process *process, uint64_t now);

/* The tables as they stand, with residency from the last reading. Takes over `ledger`. */
struct nmt_unnamed nmt_freeze_tables(struct nmt_process *process, struct nmt_ledger *ledger,
                                     uint64_t now, unsigned parts);

/* No tables: only who it is, and the interval that its journal has just closed. */
struct nmt_unnamed nmt_freeze_interval(struct nmt_process *process, uint64_t now);

/* All the steps at once. */
static inline struct nmt_process_info *nmt_freeze_process(struct nmt_process *process, uint64_t now)
{
    return nmt_naming_finish(nmt_freeze_tables(process, nmt_freeze_ledger(process, now), now,
                                               NMT_FREEZE_SITES | NMT_FREEZE_TIMELINE));
}

/* A snapshot of this machine and moment, with no processes yet. */
struct nmt_snapshot *nmt_freeze_begin(const struct nmt_context *context, uint64_t now);
