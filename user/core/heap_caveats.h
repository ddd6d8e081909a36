/* Warning that a heap from before the attach could not be split into in use and free. */
#pragma once

#include "core/process.h"
#include "snapshot/snapshot.h"

void nmt_heap_caveats_add(const struct nmt_process *process, struct nmt_process_info *info);
