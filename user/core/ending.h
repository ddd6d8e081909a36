/* Making the last tables of a process. The slow steps are jobs, and the pid is free at once. */
#pragma once

#include "core/targets.h"

/* Frees `target`. `alarm` may be NULL, and is raised once the tables can be asked for. */
void nmt_ending_begin(struct nmt_targets *targets, struct nmt_target *target, uint64_t time,
                      uint64_t peak_rss, const enum nmt_alarm_cause *alarm);

/* Stops tracing it, and frees `target` with its tables. */
void nmt_ending_drop(struct nmt_targets *targets, struct nmt_target *target);
