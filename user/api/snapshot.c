/* Snapshots and diffs: making, keeping and freeing them. */
#include <errno.h>

#include "api/boundary.h"
#include "api/bridge.h"
#include "api/options.h"
#include "session/inspect.h"
#include "snapshot/load.h"
#include "snapshot/storage.h"

struct nmtrace_snapshot *nmt_api_wrap(struct nmt_snapshot *frozen, uint32_t parts)
{
    struct nmtrace_snapshot snapshot = {frozen, parts};

    return frozen ? g_atomic_rc_box_dup(sizeof(snapshot), &snapshot) : NULL;
}

static void clear_snapshot(void *snapshot)
{
    nmt_snapshot_free(((struct nmtrace_snapshot *)snapshot)->frozen);
}

void nmtrace_snapshot_free(struct nmtrace_snapshot *snapshot)
{
    if (snapshot)
        g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}

int nmtrace_inspect(pid_t pid, const struct nmtrace_options *options,
                    struct nmtrace_snapshot **snapshot, struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;
    struct nmt_snapshot *frozen = NULL;
    struct nmt_trace_options trace;

    if (NMT_REQUIRE(snapshot, &cause) && nmt_api_check_pid(pid, &cause) &&
        nmt_api_options(options, false, &trace, &cause))
        frozen = nmt_inspect(pid, &trace, &cause);
    if (frozen)
        *snapshot = nmt_api_wrap(frozen, NMTRACE_ALL);
    return nmt_api_result(cause, error);
}

int nmtrace_inspect_core(const char *path, const struct nmtrace_options *options,
                         struct nmtrace_snapshot **snapshot, struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;
    struct nmt_snapshot *frozen = NULL;
    struct nmt_trace_options trace;

    if (NMT_REQUIRE(path, &cause) && NMT_REQUIRE(snapshot, &cause) &&
        nmt_api_options(options, false, &trace, &cause))
        frozen = nmt_inspect_core(path, &trace, &cause);
    if (frozen)
        *snapshot = nmt_api_wrap(frozen, NMTRACE_ALL);
    return nmt_api_result(cause, error);
}

int nmtrace_snapshot_load_at(const char *path, const char *moment,
                             struct nmtrace_snapshot **snapshot, struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;
    struct nmt_snapshot *frozen = NULL;

    if (NMT_REQUIRE(path, &cause) && NMT_REQUIRE(snapshot, &cause))
        frozen = nmt_snapshot_load_at(path, moment, &cause);
    if (frozen)
        *snapshot = nmt_api_wrap(frozen, NMTRACE_ALL);
    return nmt_api_result(cause, error);
}

int nmtrace_snapshot_load(const char *path, struct nmtrace_snapshot **snapshot,
                          struct nmtrace_error *error)
{
    return nmtrace_snapshot_load_at(path, NULL, snapshot, error);
}

size_t nmtrace_snapshot_process_count(const struct nmtrace_snapshot *snapshot)
{
    return snapshot ? snapshot->frozen->processes->len : 0;
}

int nmtrace_diff_new(const struct nmtrace_snapshot *before, const struct nmtrace_snapshot *after,
                     struct nmtrace_diff **diff)
{
    if (!before || !after || !diff)
        return -EINVAL;
    *diff = g_atomic_rc_box_new(struct nmtrace_diff);
    **diff = (struct nmtrace_diff){
        {g_atomic_rc_box_acquire((void *)before), g_atomic_rc_box_acquire((void *)after)},
        nmt_diff_new(before->frozen, after->frozen),
        before->parts & after->parts,
        false};
    return 0;
}

static void clear_diff(void *data)
{
    struct nmtrace_diff *diff = data;

    nmt_diff_free(diff->changes);
    nmtrace_snapshot_free(diff->sides[NMT_OLD]);
    nmtrace_snapshot_free(diff->sides[NMT_NEW]);
}

void nmtrace_diff_free(struct nmtrace_diff *diff)
{
    if (diff)
        g_atomic_rc_box_release_full(diff, clear_diff);
}

size_t nmtrace_diff_process_count(const struct nmtrace_diff *diff)
{
    return diff ? diff->changes->processes->len : 0;
}
