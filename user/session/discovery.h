/* Taking on running processes, and finding those of a system. */
#pragma once

#include "session/state.h"

/* As nmt_life_add. */
bool nmt_discovery_add(struct nmt_tracer *tracer, struct nmt_proc *proc, bool own_child,
                       GError **error);

/* The other processes that the options name, and with `follow` all their descendants. */
void nmt_discovery_add_family(struct nmt_tracer *tracer, pid_t first);

void nmt_discovery_scan(struct nmt_tracer *tracer);
/* Looks at the processes that have called exec, and scans when that is due. */
void nmt_discovery_tend(struct nmt_tracer *tracer, uint64_t now);
