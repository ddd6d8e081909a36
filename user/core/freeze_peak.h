/* What each row held at the peaks. */
#pragma once

#include "account/ledger.h"
#include "core/process.h"

/* Fills in `at_peak` throughout the ledger, if that has sites, and the process's `peak`. */
void nmt_freeze_peak(const struct nmt_process *process, struct nmt_ledger *ledger,
                     struct nmt_process_info *info);
