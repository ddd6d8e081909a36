/* Finding the stacks of a process's threads, without stopping any. */
#pragma once

#include "proc/maps.h"
#include "proc/proc.h"

/*
 * Every stack that has a guard, with it, as sorted and disjoint struct nmt_span. Neighbours stay
 * apart, so this is not a sealed set.
 */
GArray *nmt_stacks_find(const struct nmt_proc *proc, const GArray *vmas, const GArray *resident);
