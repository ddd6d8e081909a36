/* Telling the reader which of a process's figures not to trust, and why. */
#pragma once

#include "core/process.h"
#include "snapshot/snapshot.h"

/* Sets info->exact and info->warnings, once the rest of `info` is filled in. */
void nmt_caveats_add(const struct nmt_process *process, struct nmt_process_info *info);

bool nmt_caveats_is_exact(const struct nmt_process *process);
