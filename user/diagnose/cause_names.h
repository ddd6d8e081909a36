/* Which function, type and holder stand for a cause that has many. */
#pragma once

#include "diagnose/drafts.h"

/* The cause has its figures already. This reorders the draft's parts. */
void nmt_cause_name(struct nmt_cause *cause, const struct nmt_draft *draft,
                    const struct nmt_snapshot *snapshot, nmt_own_code_t *own);
