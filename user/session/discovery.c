#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "session/state.h"

/* Fork and exec are heard of at once. A scan finds a change of name, user or cgroup. */
#define FILTERED_SCAN_INTERVAL NMT_SECOND
#define UNFILTERED_SCAN_INTERVAL (10 * NMT_SECOND)
#define SCAN_PAUSE_FACTOR 500

static bool is_ours(const struct nmt_tracer *tracer, pid_t pid)
{
    return pid == getpid() || pid == nmt_guard_pid(tracer->guard);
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
    g_autoptr(GError) error = NULL;

    /* An event may be waiting that begins its tables properly. */
    nmt_tracer_drain(tracer);
    /* The filter is asked again through the handle, in case the pid is another's by now. */
    if (proc && !nmt_targets_find(&tracer->targets, pid) && !is_ours(tracer, pid) &&
        nmt_filter_matches(&tracer->context.options.filter, proc->directory)) {
        nmt_ring_spool_begin(nmt_capture_ring(tracer->capture));
        nmt_targets_add(&tracer->targets, proc, false, &error);
        nmt_ring_spool_end(nmt_capture_ring(tracer->capture));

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

void nmt_census_scan(struct nmt_tracer *tracer)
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
    tracer->next_census = nmt_clock_now() + MIN(pause, UNFILTERED_SCAN_INTERVAL);
}

void nmt_census_tend(struct nmt_tracer *tracer, uint64_t now)
{
    g_autoptr(GArray) strangers =
        tracer->targets.strangers->len ? g_array_copy(tracer->targets.strangers) : NULL;

    g_array_set_size(tracer->targets.strangers, 0);
    for (guint i = 0; strangers && i < strangers->len; i++)
        if (is_candidate(tracer, g_array_index(strangers, pid_t, i)))
            take_on(tracer, g_array_index(strangers, pid_t, i), true);
    if (now >= tracer->next_census)
        nmt_census_scan(tracer);
}
