/* The steps of a program's life that need a lookup: its start, new code, and readings. */
#pragma once

#include "core/targets.h"

void nmt_programs_attach(struct nmt_targets *targets, struct nmt_target *target);
void nmt_programs_exec(struct nmt_targets *targets, struct nmt_target *target,
                       const struct nmt_event *event);

/* For an event that left the process `unopened` code. */
void nmt_programs_open_code(struct nmt_targets *targets, struct nmt_target *target,
                            const struct nmt_event *event);

/* For NMT_EVENT_READING. */
void nmt_programs_reconcile(struct nmt_targets *targets, struct nmt_target *target,
                            const struct nmt_event *event);

/* Held at _exit, the process can give a last reading that is as good as exact. */
void nmt_programs_read_at_exit(struct nmt_targets *targets, struct nmt_target *target,
                               const struct nmt_event *event);
