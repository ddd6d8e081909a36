/* Counting once what several processes map, and the pages that a forked one has copied. */
#pragma once

#include "diagnose/parts.h"

/* Changes the process's parts, and adds those for its copies. */
void nmt_sharing_adjust(GArray *parts, const struct nmt_snapshot *snapshot,
                        const struct nmt_process_info *process, bool is_in_service);

/* Of its anonymous memory, in bytes a second; 0 if it was not watched. */
double nmt_sharing_anonymous_growth(const struct nmt_process_info *process);
