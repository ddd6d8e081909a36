/* What is behind the public handles, for the library itself and for cli/, which links it. */
#pragma once

#include "nmtrace/nmtrace.h"
#include "session/driver.h"
#include "snapshot/diff.h"

/* This and the next are counted references, so that views and diffs can hold on to them. */
struct nmtrace_snapshot {
    struct nmt_snapshot *frozen;
    uint32_t parts; /* those that were asked for */
};

struct nmtrace_diff {
    struct nmtrace_snapshot *sides[NMT_SIDES];
    struct nmt_diff *changes;
    uint32_t parts;
    bool is_of_one_trace; /* so the new side's warnings include the old side's */
};

/* Takes over `frozen`. NULL stays NULL. */
struct nmtrace_snapshot *nmt_api_wrap(struct nmt_snapshot *frozen, uint32_t parts);

static inline const struct nmt_snapshot *nmt_api_frozen(const struct nmtrace_snapshot *snapshot)
{
    return snapshot->frozen;
}

/* nmtrace_attach with every option of the command line. Pid 0 is the system. Takes the filter. */
struct nmtrace_tracer *nmt_api_attach(pid_t pid, struct nmt_trace_options *options,
                                      struct nmt_driver_client client, GError **error);
