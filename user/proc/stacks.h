/* Finding the stacks of a process's threads, without stopping any. */
#pragma once

#include "proc/maps.h"
#include "proc/proc.h"

/* A sealed span set: every stack that is a mapping of its own, with its guard. */
GArray *nmt_stacks_find(const struct nmt_proc *proc, const GArray *vmas);
