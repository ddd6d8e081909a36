/* Noting on a process what its probes cover, and the calls that they have missed. */
#pragma once

#include "core/plan.h"
#include "core/process.h"

void nmt_coverage_note_plan(struct nmt_process *process, const struct nmt_plan *plan,
                            bool is_probed);

/* Each of these is a warning, and makes the process inexact. */
void nmt_coverage_note_copy(struct nmt_process *process, const struct nmt_image *image,
                            const struct nmt_plan *plan);
void nmt_coverage_note_missing(struct nmt_process *process, const struct nmt_image *image);
void nmt_coverage_note_late_image(struct nmt_process *process, const struct nmt_image *image,
                                  uint64_t mapped_at, uint64_t probed_at);
/* `call` is "fork" or "exec". */
void nmt_coverage_note_late_start(struct nmt_process *process, const char *call, uint64_t gap);
/* Once the probes that were tied to that thread are on another. */
void nmt_coverage_note_moved(struct nmt_process *process, pid_t tid, uint64_t exited_at,
                             uint64_t moved_at);
