/* Closing an interval of a process's timeline. */
#pragma once

#include "core/targets.h"

/* For a live process. Now and then, within a budget, that walks every block. */
void nmt_intervals_close(struct nmt_targets *targets, struct nmt_target *target, uint64_t now);

/* For a query without residency: nmt_journal_ledger, within the same budget. */
struct nmt_ledger *nmt_intervals_ledger(struct nmt_target *target, uint64_t now);
