/* What one event does to the tables of its process. */
#pragma once

#include "core/process.h"

/* For any event but those that begin or end a process, which are core/life.h's. It may leave
 * `unopened` code. */
void nmt_events_apply(struct nmt_process *process, const struct nmt_event *event, size_t size);
