/* The first thing that `explain` says, what that rests on, and what could not be seen. */
#pragma once

#include "diagnose/causes.h"

/* All return new strings. */
char *nmt_verdict(const struct nmt_snapshot *snapshot, const GArray *causes);
char *nmt_verdict_grounds(const struct nmt_snapshot *snapshot,
                          const struct nmt_process_info *process);
/* NULL-terminated. */
char **nmt_blind_spots(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                       const GArray *causes);
