/* A handle on a real process, which answers from /proc. */
#pragma once

#include "core/handle.h"
#include "source/planner.h"
#include "source/procfs/images.h"

/*
 * Takes references of its own. `proc` is NULL for a process that is gone. With `plan`, each image
 * has that plan ready when it is opened.
 */
struct nmt_handle *nmt_procfs_handle_new(struct nmt_images *images, pid_t pid,
                                         struct nmt_proc *proc,
                                         const struct nmt_plan_options *plan);

struct nmt_proc *nmt_procfs_handle_proc(const struct nmt_handle *handle);
