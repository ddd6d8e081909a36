/* The warning about overhead, and the drop to a cheaper level past --max-overhead. */
#pragma once

#include "session/state.h"

void nmt_throttle_init(struct nmt_tracer *tracer);
void nmt_throttle_tend(struct nmt_tracer *tracer, uint64_t now);
