/* Keeping readings fresh within a budget, and noticing what no event reports. */
#pragma once

#include "session/state.h"

void nmt_refresh_tend(struct nmt_tracer *tracer, uint64_t now);

/* Reads `pid`, or all for 0, and handles events meanwhile. */
void nmt_refresh_now(struct nmt_tracer *tracer, pid_t pid, bool only_changed);

void nmt_refresh_clear(struct nmt_tracer *tracer);
