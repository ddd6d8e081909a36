/* Taking the census of traced processes, on a worker. */
#pragma once

#include "session/state.h"

/* Returns at once. */
void nmt_censuses_request(struct nmt_tracer *tracer, const struct nmt_target *target, bool peeks);

/* Of `pid`, or of all for 0. Handles events meanwhile, and leaves each with its process. */
void nmt_censuses_take(struct nmt_tracer *tracer, pid_t pid, bool peeks);

/* A census is of one moment, and must not pass for that of a later query. */
void nmt_censuses_forget(struct nmt_tracer *tracer);
