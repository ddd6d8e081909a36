/* The defaults of a trace, for the command line and the C API alike. */
#pragma once

#include "core/context.h"

/* Leaves unset those that depend on other options. */
struct nmt_trace_options nmt_defaults_begin(void);
/* Sets those that still are. */
void nmt_defaults_complete(struct nmt_trace_options *options, bool is_system);

/* False for inspect, and for a number that is no level. */
bool nmt_level_is_traced(unsigned level);
