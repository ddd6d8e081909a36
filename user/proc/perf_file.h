/* Finding the perf map that a process writes, in its own mount and PID namespaces. */
#pragma once

#include "proc/proc.h"

/*
 * Opens it for reading, or returns -1: with ENOENT if there is none, and otherwise with why the
 * file is not believed. `root` is the process's root directory. A file that was last written before
 * the process began, or before the time `since`, is stale. `proc` is NULL if it is gone.
 */
int nmt_perf_file_open(const struct nmt_proc *proc, int root, uint64_t since, GError **error);
