/* A service: several processes as one target, whose like causes are summed. */
#pragma once

#include "diagnose/cause.h"

static inline bool nmt_is_service(const struct nmt_snapshot *snapshot)
{
    return snapshot->is_service && snapshot->processes->len > 1;
}

/* A worker that has ended in the usual way holds nothing, while any other lives. */
bool nmt_service_counts(const struct nmt_snapshot *snapshot,
                        const struct nmt_process_info *process);

/* Of a GArray of struct nmt_cause, which are named and not yet in words. */
void nmt_service_sum(GArray *causes);

/* Whether its anonymous memory stood still, so that it needed no census. */
bool nmt_service_is_still(const struct nmt_process_info *process);

/* A new string on the processes that the answer lacks or knows little of; or NULL. */
char *nmt_service_caveat(const struct nmt_snapshot *snapshot);
