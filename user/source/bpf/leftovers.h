/* Breakpoints that outlived their tracer, as when SIGKILL interrupts placing or removing them. */
#pragma once

#include "proc/proc.h"
#include "source/bpf/capture.h"

/*
 * Makes the kernel review every breakpoint in the process's code. It keeps those that a uprobe
 * still claims, and removes the rest, from other processes too. A debugger's are lost.
 */
void nmt_leftovers_remove(struct nmt_uprobe_programs programs, const struct nmt_proc *proc);
