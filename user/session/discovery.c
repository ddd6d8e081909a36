#include "session/discovery.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "core/life.h"
#include "proc/family.h"
#include "proc/filter.h"
#include "session/pump.h"

/* Fork and exec are heard of at once. A scan finds a change of name, user or cgroup. */
#define FILTERED_SCAN_INTERVAL NMT_SECOND
#define UNFILTERED_SCAN_INTERVAL (10 * NMT_SECOND)
#define SCAN_PAUSE_FACTOR 500
/* A process's events wait from the moment it is taken on, so few are taken on at a time. */
#define MAX_PENDING_JOBS 8
#define FAMILY_ROUNDS 3

bool nmt_discovery_add(struct nmt_tracer *tracer, struct nmt_proc *proc, bool own_child,
                       GError **error)
{
    struct nmt_handle *handle = nmt_live_source_handle(tracer->live, proc);

    if (!nmt_live_source_may_hold(tracer->live, proc->pid, tracer->context.is_system) &&
        nmt_context_measures(&tracer->context, NMT_FIGURE_BLOCKS | NMT_FIGURE_SAMPLES))
        nmt_context_warn(
            &tracer->context,
            "nmtrace may not signal its targets (CAP_KILL), so it cannot save one that "
            "copies its code, or that begins to use a higher signal stack");
    bool added = nmt_life_add(&tracer->targets, handle, own_child, error);
    nmt_handle_unref(handle);
    return added;
}

static bool is_ours(const struct nmt_tracer *tracer, pid_t pid)
{
    return pid == getpid() || pid == nmt_guard_pid(tracer->live->guard);
}

static bool is_candidate(struct nmt_tracer *tracer, pid_t pid)
{
    if (nmt_targets_find(&tracer->targets, pid))
        return false;

    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    NMT_AUTOCLOSE int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char link;
    /* Kernel threads have no program, but nor has a process whose first thread has exited. */
    g_autofree char *status =
        readlinkat(directory, "exe", &link, 1) < 0 ? nmt_proc_read(directory, "status") : NULL;
    return directory >= 0 &&
           (!status || nmt_proc_field(status, "Threads:") > 1 ||
            nmt_proc_field(status, "VmSize:")) &&
           nmt_filter_matches(&tracer->context.options.filter, directory);
}

static void take_on(struct nmt_tracer *tracer, pid_t pid, bool has_just_execed)
{
    struct nmt_proc *proc = nmt_proc_open(pid, NULL);
    uint64_t now = nmt_clock_now();

    while (nmt_workers_pending(tracer->workers, NMT_QUEUE_FILES) +
                   nmt_workers_pending(tracer->workers, NMT_QUEUE_PROBES) >
               MAX_PENDING_JOBS &&
           nmt_workers_are_busy_with(tracer->workers, now))
        nmt_pump_turn(tracer);
    /* An event may be waiting that begins its tables properly. */
    nmt_pump_drain(tracer);
    /* The filter is asked again through the handle, in case the pid is another's by now. */
    if (proc && !nmt_targets_find(&tracer->targets, pid) && !is_ours(tracer, pid) &&
        !nmt_backlog_is_behind(&tracer->targets.backlog,
                               &(struct nmt_event){.pid = (uint32_t)pid}) &&
        nmt_filter_matches(&tracer->context.options.filter, proc->directory)) {
        nmt_discovery_add(tracer, proc, false, NULL);

        struct nmt_target *target = nmt_targets_find(&tracer->targets, pid);
        if (!target)
            nmt_context_warn(&tracer->context, "processes are left out: %d are traced at once",
                             NMT_MAX_PROCESSES);
        else if (has_just_execed)
            nmt_process_warn(target->process,
                             "it is traced from %.3f s, just after its exec; what it did until "
                             "then is Before Attach",
                             nmt_context_elapsed(&tracer->context, nmt_clock_now()));
    }
    nmt_proc_unref(proc);
}

/* Returns how many it tried. */
static unsigned take_on_new(struct nmt_tracer *tracer, const GArray *pids, GHashTable *tried)
{
    unsigned count = 0;

    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);

        if (!nmt_targets_find(&tracer->targets, pid) &&
            g_hash_table_add(tried, GINT_TO_POINTER(pid))) {
            take_on(tracer, pid, false);
            count++;
        }
    }
    return count;
}

/* A child that is not traced yet may fork meanwhile, so the search is repeated. */
void nmt_discovery_add_family(struct nmt_tracer *tracer, pid_t first)
{
    const struct nmt_trace_options *options = &tracer->context.options;
    g_autoptr(GArray) roots = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(pid_t)), first);
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);

    if (options->more_pids)
        g_array_append_vals(roots, options->more_pids->data, options->more_pids->len);
    take_on_new(tracer, roots, tried);
    for (guint i = 1; i < roots->len; i++)
        if (!nmt_targets_find(&tracer->targets, g_array_index(roots, pid_t, i)))
            nmt_context_warn(&tracer->context,
                             "process %d is left out: it has gone, or is no user's process",
                             g_array_index(roots, pid_t, i));
    for (int round = 0; options->follow && round < FAMILY_ROUNDS; round++) {
        g_autoptr(GArray) descendants = nmt_family_list(roots, NULL);

        if (!take_on_new(tracer, descendants, tried))
            break;
    }
}

void nmt_discovery_scan(struct nmt_tracer *tracer)
{
    g_autoptr(GDir) listing = g_dir_open("/proc", 0, NULL);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(pid_t));
    uint64_t started = nmt_clock_now();

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);

        if (pid && is_candidate(tracer, pid))
            g_array_append_val(found, pid);
    }
    uint64_t pause =
        MAX((nmt_clock_now() - started) * SCAN_PAUSE_FACTOR,
            nmt_filter_is_empty(&tracer->context.options.filter) ? UNFILTERED_SCAN_INTERVAL
                                                                 : FILTERED_SCAN_INTERVAL);
    for (guint i = 0; i < found->len; i++)
        take_on(tracer, g_array_index(found, pid_t, i), false);
    tracer->next_scan = nmt_clock_now() + MIN(pause, UNFILTERED_SCAN_INTERVAL);
}

void nmt_discovery_tend(struct nmt_tracer *tracer, uint64_t now)
{
    g_autoptr(GArray) execs =
        tracer->targets.untraced_execs->len ? g_array_copy(tracer->targets.untraced_execs) : NULL;

    g_array_set_size(tracer->targets.untraced_execs, 0);
    for (guint i = 0; execs && i < execs->len; i++)
        if (is_candidate(tracer, g_array_index(execs, pid_t, i)))
            take_on(tracer, g_array_index(execs, pid_t, i), true);
    if (now >= tracer->next_scan)
        nmt_discovery_scan(tracer);
}
