/*
 * Giving up return probes when one could kill a process (bpf/returns.bpf.h has the ways). The whole
 * trace gives them up: a forked child has its parent's breakpoints, and a system shares them all.
 */
#pragma once

#include "core/targets.h"

/* For NMT_EVENT_RETURNS_UNSAFE. `target` is NULL for a child that is not followed. */
void nmt_returns_handle(struct nmt_targets *targets, struct nmt_target *target,
                        const struct nmt_event *event);

/* Comes before the target's new images are probed. */
void nmt_returns_review(struct nmt_targets *targets, const struct nmt_target *target);
