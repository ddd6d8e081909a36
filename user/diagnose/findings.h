/* A few sentences on what stands out in a process's tables. Each quotes a figure from them. */
#pragma once

#include "snapshot/snapshot.h"

/* New strings in a NULL-terminated array, most pressing first. */
char **nmt_findings(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                    uint64_t scale);
