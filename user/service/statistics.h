/* What the tracer itself costs, and how full its tables are. */
#pragma once

#include <jansson.h>

#include "session/tracer.h"

json_t *nmt_statistics(struct nmt_tracer *tracer, const struct nmt_trace_options *options);
