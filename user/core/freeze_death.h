/*
 * What each row held when the OOM killer struck, and had just gained. The last look at the process
 * is older than that, so the RSS that came since is shared out by what the events say.
 */
#pragma once

#include "account/ledger.h"
#include "core/process.h"

/* Fills in `at_death` throughout the ledger, and the process's `death`, if it died that way. */
void nmt_freeze_death(const struct nmt_process *process, struct nmt_ledger *ledger,
                      struct nmt_process_info *info);
