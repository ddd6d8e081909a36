/* A tracer on a thread of its own, which lends it to callers between two steps. */
#include "session/tracer.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/boundary.h"
#include "api/bridge.h"
#include "api/options.h"
#include "base/threads.h"

/* The target's threads may outnumber the cores, and the ring must be drained all the same. */
#define CONSUMER_NICENESS (-15)

struct nmtrace_tracer {
    pid_t pid; /* 0 for the system */
    struct nmt_trace_options options;
    GThread *thread;
    int wakeup;  /* counts the callers that wait for the lock or hold it */
    int callers; /* the same, atomic */
    GMutex lock; /* guards the rest */
    GCond returned;
    struct nmt_tracer *live;
    struct nmtrace_snapshot *baseline;
    bool closing;
};

static void borrow(struct nmtrace_tracer *tracer)
{
    g_atomic_int_inc(&tracer->callers);
    eventfd_write(tracer->wakeup, 1);
    g_mutex_lock(&tracer->lock);
}

static void give_back(struct nmtrace_tracer *tracer)
{
    eventfd_t one;

    eventfd_read(tracer->wakeup, &one);
    g_atomic_int_add(&tracer->callers, -1);
    g_cond_signal(&tracer->returned);
    g_mutex_unlock(&tracer->lock);
}

static void *consume(void *data)
{
    struct nmtrace_tracer *tracer = data;

    /* On Linux this affects the calling thread alone. */
    setpriority(PRIO_PROCESS, 0, CONSUMER_NICENESS);
    g_mutex_lock(&tracer->lock);
    /* A mutex is not fair, so it is handed over; and callers that never pause cannot keep it. */
    while (!tracer->closing && nmt_tracer_step(tracer->live, tracer->wakeup))
        if (g_atomic_int_get(&tracer->callers))
            g_cond_wait(&tracer->returned, &tracer->lock);
    if (!tracer->closing)
        nmt_tracer_stop(tracer->live);
    g_mutex_unlock(&tracer->lock);
    return NULL;
}

static bool start(struct nmtrace_tracer *tracer, GError **error)
{
    if (tracer->wakeup < 0)
        return nmt_fail_errno(error, "cannot make an eventfd");
    if (tracer->pid == getpid())
        return nmt_fail(error, EINVAL, "%d is the tracer itself, which it cannot trace",
                        tracer->pid);

    struct nmt_proc *proc = tracer->pid ? nmt_proc_open(tracer->pid, error) : NULL;
    if (proc || !tracer->pid)
        tracer->live = nmt_tracer_start(&tracer->options, proc, false, error);
    nmt_proc_unref(proc);
    if (tracer->live)
        tracer->thread = nmt_thread_start("nmtrace", consume, tracer, error);
    return tracer->thread;
}

struct nmtrace_tracer *nmt_api_attach(pid_t pid, struct nmt_trace_options *options, GError **error)
{
    struct nmtrace_tracer *tracer = g_new(struct nmtrace_tracer, 1);

    *tracer = (struct nmtrace_tracer){
        .pid = pid, .options = *options, .wakeup = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE)};
    options->filter = (struct nmt_filter){0};
    if (options->rules)
        g_array_ref(options->rules);
    g_mutex_init(&tracer->lock);
    g_cond_init(&tracer->returned);

    if (!start(tracer, error))
        g_clear_pointer(&tracer, nmtrace_tracer_free);
    return tracer;
}

static void attach(pid_t pid, const struct nmtrace_options *options, struct nmtrace_tracer **tracer,
                   GError **error)
{
    struct nmtrace_tracer *started = NULL;
    struct nmt_trace_options trace;

    if (nmt_api_options(options, !pid, &trace, error) && NMT_REQUIRE(tracer, error))
        started = nmt_api_attach(pid, &trace, error);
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
    if (tracer->thread) {
        borrow(tracer);
        tracer->closing = true;
        give_back(tracer);
        g_thread_join(tracer->thread);
    }
    nmt_tracer_free(tracer->live);
    nmtrace_snapshot_free(tracer->baseline);
    nmt_filter_clear(&tracer->options.filter);
    g_clear_pointer(&tracer->options.rules, g_array_unref);
    if (tracer->wakeup >= 0)
        close(tracer->wakeup);
    g_cond_clear(&tracer->returned);
    g_mutex_clear(&tracer->lock);
    g_free(tracer);
}

static unsigned query_parts(uint32_t parts)
{
    bool reads =
        (parts & (NMTRACE_RESIDENCY | NMTRACE_THREAD_STACKS)) && !(parts & NMTRACE_LAST_READING);

    return (reads ? NMT_QUERY_READING : 0) | (parts & NMTRACE_SITES ? NMT_QUERY_SITES : 0) |
           (parts & NMTRACE_TIMELINE ? NMT_QUERY_TIMELINE : 0);
}

int nmtrace_tracer_snapshot(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                            struct nmtrace_snapshot **snapshot)
{
    if (!tracer || !snapshot || pid < 0 || parts & ~(uint32_t)(NMTRACE_ALL | NMTRACE_LAST_READING))
        return -EINVAL;
    borrow(tracer);
    struct nmt_snapshot *frozen = nmt_tracer_query(tracer->live, pid, query_parts(parts));
    give_back(tracer);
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
    struct nmtrace_snapshot *snapshot;
    int result = nmtrace_tracer_snapshot(tracer, 0, NMTRACE_ALL & ~NMTRACE_TIMELINE, &snapshot);

    if (result)
        return result;
    borrow(tracer);
    nmtrace_snapshot_free(tracer->baseline);
    tracer->baseline = snapshot;
    give_back(tracer);
    return 0;
}

/* The same moment, with only the processes that have this pid; for 0, with all. */
static struct nmtrace_snapshot *narrow(const struct nmtrace_snapshot *snapshot, pid_t pid)
{
    const struct nmt_snapshot *whole = snapshot->frozen;
    struct nmt_snapshot *part = nmt_snapshot_new();

    part->level = whole->level;
    part->is_system = whole->is_system;
    part->started = whole->started;
    part->time = whole->time;
    part->duration = whole->duration;
    part->host = nmt_snapshot_string(part->strings, whole->host);
    part->kernel = nmt_snapshot_string(part->strings, whole->kernel);
    for (guint i = 0; i < whole->processes->len; i++) {
        struct nmt_process_info *process = whole->processes->pdata[i];

        if (!pid || process->pid == (uint32_t)pid)
            g_ptr_array_add(part->processes, nmt_process_info_ref(process));
    }
    return nmt_api_wrap(part, snapshot->parts);
}

int nmtrace_tracer_diff(struct nmtrace_tracer *tracer, pid_t pid, uint32_t parts,
                        struct nmtrace_diff **diff)
{
    struct nmtrace_snapshot *now = NULL;

    if (!tracer)
        return -EINVAL;
    borrow(tracer);
    struct nmtrace_snapshot *baseline = tracer->baseline ? narrow(tracer->baseline, pid) : NULL;
    give_back(tracer);

    int result = baseline ? nmtrace_tracer_snapshot(tracer, pid, parts, &now) : -ENOENT;
    if (!result)
        result = nmtrace_diff_new(baseline, now, diff);
    if (!result)
        (*diff)->is_of_one_trace = true;
    nmtrace_snapshot_free(now);
    nmtrace_snapshot_free(baseline);
    return result;
}
