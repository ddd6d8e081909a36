/* The ledger of a process at once, from /proc alone. It needs only the right to read the process.
 */
#pragma once

#include "core/context.h"
#include "snapshot/snapshot.h"

/* With the options' `more_pids` and `follow`; or with pid 0, of all that their filter takes. */
struct nmt_snapshot *nmt_inspect(pid_t pid, const struct nmt_trace_options *options,
                                 GError **error);

struct nmt_watch {
    uint64_t duration;
    /* Waits between two censuses. Returns false to end early. */
    bool (*pause)(void *data, uint64_t pause, uint64_t elapsed);
    void *data;
    const char *warning; /* why there are no probes */
};

/* The same with repeated censuses, which show what grows. */
struct nmt_snapshot *nmt_inspect_watch(pid_t pid, const struct nmt_trace_options *options,
                                       const struct nmt_watch *watch, GError **error);

/* The ledger at once, from a core file. */
struct nmt_snapshot *nmt_inspect_core(const char *path, const struct nmt_trace_options *options,
                                      GError **error);
