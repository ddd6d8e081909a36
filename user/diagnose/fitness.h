/* Whether a snapshot can answer a question. Each returns a new sentence on why not, or NULL. */
#pragma once

#include "snapshot/snapshot.h"

char *nmt_unfit_for_lost(const struct nmt_snapshot *snapshot);
char *nmt_unfit_for_census(const struct nmt_snapshot *snapshot);
/* For the peak and the live malloc bytes. */
char *nmt_unfit_for_calls(const struct nmt_snapshot *snapshot);
