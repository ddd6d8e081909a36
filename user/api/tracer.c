/* The public functions on a live trace. */
#include <errno.h>
#include <unistd.h>

#include "api/boundary.h"
#include "api/bridge.h"
#include "api/options.h"
#include "session/baselines.h"

struct nmtrace_tracer {
    pid_t pid; /* 0 for the system */
    struct nmt_trace_options options;
    struct nmt_driver *driver;
    struct nmt_baselines baselines; /* under the driver's lock */
};

static struct nmt_tracer *start(const struct nmtrace_tracer *tracer, GError **error)
{
    if (tracer->pid == getpid()) {
        nmt_fail(error, EINVAL, "%d is the tracer itself, which it cannot trace", tracer->pid);
        return NULL;
    }
    struct nmt_proc *proc = tracer->pid ? nmt_proc_open(tracer->pid, error) : NULL;
    struct nmt_tracer *live =
        proc || !tracer->pid ? nmt_tracer_start(&tracer->options, proc, false, error) : NULL;

    nmt_proc_unref(proc);
    return live;
}

struct nmtrace_tracer *nmt_api_attach(pid_t pid, struct nmt_trace_options *options,
                                      struct nmt_driver_client client, GError **error)
{
    struct nmtrace_tracer *tracer = g_new(struct nmtrace_tracer, 1);

    *tracer = (struct nmtrace_tracer){.pid = pid, .options = *options};
    options->filter = (struct nmt_filter){0};
    if (options->rules)
        g_array_ref(options->rules);

    struct nmt_tracer *live = start(tracer, error);
    tracer->driver = live ? nmt_driver_start(live, client, error) : NULL;
    if (!tracer->driver)
        g_clear_pointer(&tracer, nmtrace_tracer_free);
    return tracer;
}

static void attach(pid_t pid, const struct nmtrace_options *options, struct nmtrace_tracer **tracer,
                   GError **error)
{
    struct nmtrace_tracer *started = NULL;
    struct nmt_trace_options trace;

    if (nmt_api_options(options, !pid, &trace, error) && NMT_REQUIRE(tracer, error))
        started = nmt_api_attach(pid, &trace, (struct nmt_driver_client){0}, error);
    if (started)
        *tracer = started;
    nmt_filter_clear(&trace.filter);
}

int nmtrace_attach(pid_t pid, const struct nmtrace_options *options, struct nmtrace_tracer **tracer,
                   struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;

    if (nmt_api_check_pid(pid, &cause))
        attach(pid, options, tracer, &cause);
    return nmt_api_result(cause, error);
}

int nmtrace_attach_system(const struct nmtrace_options *options, struct nmtrace_tracer **tracer,
                          struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;

    attach(0, options, tracer, &cause);
    return nmt_api_result(cause, error);
}

void nmtrace_tracer_free(struct nmtrace_tracer *tracer)
{
    if (!tracer)
        return;
    g_clear_pointer(&tracer->driver, nmt_driver_free);
    nmt_baselines_clear(&tracer->baselines);
    nmt_filter_clear(&tracer->options.filter);
    g_clear_pointer(&tracer->options.rules, g_array_unref);
    g_free(tracer);
}

static unsigned query_parts(uint32_t parts)
{
    bool is_resident = parts & (NMTRACE_RESIDENCY | NMTRACE_THREAD_STACKS);

    return (is_resident ? NMT_QUERY_RESIDENCY : 0) |
           (is_resident && !(parts & NMTRACE_LAST_READING) ? NMT_QUERY_READING : 0) |
           (parts & (NMTRACE_HEAP | NMTRACE_PEEK) ? NMT_QUERY_CENSUS : 0) |
           (parts & NMTRACE_PEEK ? NMT_QUERY_PEEK : 0) |
           (parts & NMTRACE_SITES ? NMT_QUERY_SITES : 0) |
           (parts & NMTRACE_TIMELINE ? NMT_QUERY_TIMELINE : 0);
}

int nmtrace_tracer_snapshot(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                            struct nmtrace_snapshot **snapshot)
{
    if (!tracer || !snapshot || pid < 0 ||
        parts & ~(uint32_t)(NMTRACE_ALL | NMTRACE_LAST_READING | NMTRACE_HEAP | NMTRACE_PEEK))
        return -EINVAL;
    struct nmt_snapshot *frozen =
        nmt_tracer_query(nmt_driver_lock(tracer->driver), pid, query_parts(parts));
    nmt_driver_unlock(tracer->driver);
    if (pid && !frozen->processes->len) {
        nmt_snapshot_free(frozen);
        return -ESRCH;
    }
    *snapshot = nmt_api_wrap(frozen, parts & NMTRACE_ALL);
    return 0;
}

int nmtrace_query(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                  struct nmtrace_view *view)
{
    struct nmtrace_snapshot *snapshot;

    if (!tracer || (!pid && !tracer->pid))
        return -EINVAL;
    int result = nmtrace_tracer_snapshot(tracer, pid ? pid : tracer->pid, parts, &snapshot);
    if (result)
        return result;
    result = nmtrace_snapshot_view(snapshot, 0, view);
    nmtrace_snapshot_free(snapshot);
    return result;
}

int nmtrace_tracer_baseline(struct nmtrace_tracer *tracer)
{
    if (!tracer)
        return -EINVAL;
    struct nmt_snapshot *snapshot =
        nmt_tracer_query(nmt_driver_lock(tracer->driver), 0, NMT_QUERY_BASELINE);
    nmt_baselines_add(&tracer->baselines, 0, snapshot);
    nmt_driver_unlock(tracer->driver);
    nmt_snapshot_free(snapshot);
    return 0;
}

int nmtrace_tracer_diff(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                        struct nmtrace_diff **diff)
{
    struct nmtrace_snapshot *now = NULL;

    if (!tracer)
        return -EINVAL;
    /* Another thread may take a new baseline, later than our snapshot. */
    nmt_driver_lock(tracer->driver);
    struct nmt_snapshot *whole = nmt_baselines_find(&tracer->baselines, 0);
    nmt_driver_unlock(tracer->driver);
    if (!whole)
        return -ENOENT;

    int result = nmtrace_tracer_snapshot(tracer, pid, parts, &now);
    if (!result) {
        struct nmtrace_snapshot *then = nmt_api_wrap(nmt_baseline_narrow(whole, pid, now->frozen),
                                                     NMTRACE_ALL & ~NMTRACE_TIMELINE);

        result = nmtrace_diff_new(then, now, diff);
        nmtrace_snapshot_free(then);
    }
    if (!result)
        (*diff)->is_of_one_trace = true;
    nmtrace_snapshot_free(now);
    nmt_snapshot_free(whole);
    return result;
}
