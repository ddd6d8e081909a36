/*
 * Making the regions agree with the kernel's own list. That fills them at the start, and later
 * adds what no call reports: a growing stack, System V memory, or events that were lost.
 */
#pragma once

#include "account/ledger.h"
#include "core/process.h"

/* From now until the reading is applied, events' changes are noted: it may or may not see them. */
void nmt_reconcile_expect(struct nmt_process *process);

/* Takes over `reading`, or only ends the wait if that is NULL. `files` has its missing code. */
void nmt_reconcile(struct nmt_process *process, struct nmt_reading *reading, const GArray *files);

/* The same for the first reading. */
void nmt_reconcile_begin(struct nmt_process *process, struct nmt_reading *reading,
                         const GArray *files);

/* The parts of a reading that this process needs. */
unsigned nmt_reconcile_parts(const struct nmt_process *process);

/* Makes the pages of the last reading those that no sampled fault can claim. */
void nmt_reconcile_mark_resident(struct nmt_process *process);

/* The ledger of the tables as they are now, with the last reading. It walks every block. */
struct nmt_ledger *nmt_reconcile_ledger(struct nmt_process *process, uint64_t now);
