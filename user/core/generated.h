/*
 * Frames in generated code that no runtime steps itself. They are walked by frame pointer, and each
 * process's are named from its own perf map.
 */
#pragma once

#include "core/perf_names.h"

/*
 * Has the frames that the process shares with its relatives stepped, unless they are already.
 * `host` is the runtime's binary, if generated code is linked into that too; or NULL.
 */
void nmt_generated_begin(struct nmt_process *process, const struct nmt_perf_dialect *dialect,
                         struct nmt_image *host);

/* The process's names, which it has from the first call on; NULL if that has not begun. */
struct nmt_perf_names *nmt_generated_names(struct nmt_process *process);

/* Frees them, if it has any. */
void nmt_generated_leave(const struct nmt_process *process);

/* For a job, as a long-running process's map takes seconds. NULL if there is none to read. */
struct nmt_perf_map *nmt_generated_load(const struct nmt_handle *handle, const GArray *vmas);
/* Takes over that map, which may be NULL. */
void nmt_generated_adopt(struct nmt_process *process, struct nmt_perf_map *map);
