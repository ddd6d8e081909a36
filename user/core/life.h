/* Passing each event to its process, and those that begin or end one: fork, exec and exit. */
#pragma once

#include "core/targets.h"

void nmt_life_init(struct nmt_targets *targets, struct nmt_context *context,
                   struct nmt_source *source, struct nmt_scheduler *scheduler);
void nmt_life_clear(struct nmt_targets *targets);

/* Jobs read and probe a running process. Our own child has nothing to trace until it execs. */
bool nmt_life_add(struct nmt_targets *targets, struct nmt_handle *handle, bool own_child,
                  GError **error);

/* Never slow: the event waits if its process waits for a job, and what it needs becomes one. */
void nmt_life_handle(struct nmt_targets *targets, const struct nmt_event *event, size_t size);

/* Takes over the answer to the target's ticket, or NULL. All events up to now must have come. */
void nmt_life_take_reading(struct nmt_targets *targets, struct nmt_target *target,
                           struct nmt_reading *reading);

/* Whether events of the target are waiting, or would have to. */
bool nmt_life_is_waiting(const struct nmt_targets *targets, const struct nmt_target *target);
