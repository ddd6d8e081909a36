/* A few sentences on what stands out in a process's tables. Each quotes a figure from them. */
#pragma once

#include "snapshot/snapshot.h"

/* New strings in a NULL-terminated array, most pressing first. */
char **nmt_findings(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                    uint64_t scale);

/* Only those that no cause says. They follow the causes in what a person reads. */
char **nmt_remarks(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                   uint64_t scale);
