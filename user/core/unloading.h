/* Reading the lines of code that was unloaded, so that its file can be closed. */
#pragma once

#include "core/targets.h"

/* Starts a job for the process's `awaited_lines`, if there are any. */
void nmt_unloading_tend(struct nmt_targets *targets, const struct nmt_process *process,
                        uint64_t now);
