/* Starting a context on this machine. */
#pragma once

#include "core/context.h"

void nmt_host_init_context(struct nmt_context *context, const struct nmt_trace_options *options);
