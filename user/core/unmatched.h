/* Warning of the user's rules that have had no effect, which usually means a misspelt name. */
#pragma once

#include "core/process.h"
#include "snapshot/snapshot.h"

void nmt_unmatched_warn(const struct nmt_process *process, struct nmt_process_info *info,
                        uint64_t now);
