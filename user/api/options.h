/* From the public options to the tracer's. */
#pragma once

#include "core/context.h"
#include "nmtrace/nmtrace.h"

/* `trace` borrows the rules. Clear its filter afterwards, also after a failure. */
bool nmt_api_options(const struct nmtrace_options *given, bool is_system,
                     struct nmt_trace_options *trace, GError **error);

bool nmt_api_check_pid(pid_t pid, GError **error);
