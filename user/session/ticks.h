/* Ending the open interval of every process. */
#pragma once

#include "session/state.h"

void nmt_ticks_close(struct nmt_tracer *tracer, uint64_t now);
