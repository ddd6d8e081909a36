/* A process's heaps and its census, into its snapshot. */
#pragma once

#include "core/process.h"

/* `site_refs` has the ref of each site that the snapshot holds, by its id; or is NULL. */
void nmt_freeze_heap(const struct nmt_process *process, const uint32_t *site_refs,
                     struct nmt_process_info *info);
