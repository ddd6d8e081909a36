/* Asking the source to keep each process probed, and noting on the tables what it reports. */
#pragma once

#include "core/targets.h"

/* For a process that was running already. */
void nmt_probing_attach(struct nmt_targets *targets, struct nmt_target *target);

/*
 * Does what the event calls for, probes the target's new images, and ends the event's hold. For a
 * fork the target is the child. It is NULL for a process that is not traced.
 */
void nmt_probing_follow(struct nmt_targets *targets, struct nmt_target *target,
                        const struct nmt_event *event);

/* Before a reading is reconciled: warns if it shows that breakpoints have gone. */
void nmt_probing_check(struct nmt_targets *targets, struct nmt_target *target,
                       const struct nmt_reading *reading);
/* After that: probes the code that it revealed, and gives up the probes of code that is gone. */
void nmt_probing_update(struct nmt_targets *targets, struct nmt_target *target,
                        uint64_t unseen_since);

/* For NMT_EVENT_CODE_REPLACED. */
void nmt_probing_note_replaced(const struct nmt_target *target, uint64_t inode);

void nmt_probing_stop_allocators(struct nmt_targets *targets);
void nmt_probing_stop_mappings(struct nmt_targets *targets);
void nmt_probing_end(struct nmt_targets *targets, pid_t pid);
