/* A tracer's watch on the cgroups of its processes. */
#pragma once

#include "session/state.h"

void nmt_ledgers_start(struct nmt_tracer *tracer);

/* Tells the watch of processes that have come and gone. */
void nmt_ledgers_tend(struct nmt_tracer *tracer, uint64_t now);

/* For a `pid` other than 0, only those of the cgroups that the snapshot's process is in. */
void nmt_ledgers_freeze(struct nmt_tracer *tracer, struct nmt_snapshot *snapshot, pid_t pid,
                        bool is_fresh);
