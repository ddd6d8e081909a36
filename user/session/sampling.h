/* Level sampled: which process gets the next bursts, and which the next census. */
#pragma once

#include "session/state.h"

/* These do nothing at other levels. */
void nmt_sampling_tend(struct nmt_tracer *tracer, uint64_t now);
/* What the bursts do after this is no part of the trace. */
void nmt_sampling_end(struct nmt_tracer *tracer);
/* Of as many of a service's processes as there is time for. Returns false for any other trace. */
bool nmt_sampling_take_last_censuses(struct nmt_tracer *tracer);
