/* From live tables to a snapshot. */
#pragma once

#include "snapshot/snapshot.h"
#include "tracer/process.h"

/* The tables as they stand, with residency from the last reading. */
struct nmt_process_info *nmt_freeze_process(struct nmt_process *process, uint64_t now);

/* A snapshot of this machine and moment, with no processes yet. */
struct nmt_snapshot *nmt_freeze_begin(const struct nmt_context *context, uint64_t now);
