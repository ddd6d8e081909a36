/* The ledger of a process at once, from /proc alone. It needs only the right to read the process.
 */
#pragma once

#include "core/context.h"
#include "snapshot/snapshot.h"

struct nmt_snapshot *nmt_inspect(pid_t pid, const struct nmt_trace_options *options,
                                 GError **error);

/* The same from a core file. */
struct nmt_snapshot *nmt_inspect_core(const char *path, const struct nmt_trace_options *options,
                                      GError **error);
