/* The ledger of a process at once, from /proc alone. It needs only the right to read the process.
 */
#pragma once

#include "snapshot/snapshot.h"
#include "tracer/context.h"

struct nmt_snapshot *nmt_inspect(pid_t pid, const struct nmt_trace_options *options,
                                 GError **error);
