/* A tracer's watch on the cgroups of its processes. */
#pragma once

#include "session/state.h"

void nmt_ledgers_start(struct nmt_tracer *tracer);

/* Tells the watch of processes that have come and gone. */
void nmt_ledgers_tend(struct nmt_tracer *tracer, uint64_t now);

void nmt_ledgers_freeze(struct nmt_tracer *tracer, struct nmt_snapshot *snapshot, bool is_fresh);
