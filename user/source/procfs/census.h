/* The census of a live process. */
#pragma once

#include "core/handle.h"
#include "proc/proc.h"

/* `handle` opens the files of `proc`. */
struct nmt_census *nmt_procfs_take_census(const struct nmt_handle *handle, struct nmt_proc *proc,
                                          const struct nmt_census_options *options, GError **error);
