#include "session/inspect.h"

#include <errno.h>

#include "core/freeze.h"
#include "core/modules.h"
#include "core/reconcile.h"
#include "core/studies.h"
#include "heap/allocators.h"
#include "proc/family.h"
#include "session/cgroup_watch.h"
#include "session/host.h"
#include "source/corefile/handle.h"
#include "source/procfs/handle.h"

#define WATCH_CENSUSES 30
#define WATCH_LEAST_ROUNDS 4
#define WATCH_PAUSE_FACTOR 9
#define CGROUP_PATIENCE (30 * NMT_SECOND)

static bool read_once(struct nmt_process *process, GError **error)
{
    const struct nmt_handle *handle = process->handle;
    unsigned counts = process->context->options.census.is_wanted ? 0 : NMT_READ_BLOCK_COUNTS;
    struct nmt_reading *reading =
        handle->type->read(handle, nmt_reconcile_parts(process) | counts, error);
    g_autoptr(GArray) files = nmt_mapped_files_new();

    if (!reading)
        return false;
    nmt_modules_list_missing(process, reading->vmas, files);
    nmt_mapped_files_open(files, handle, false);
    nmt_reconcile_begin(process, reading, files);
    return true;
}

static void take_census(struct nmt_process *process)
{
    const struct nmt_handle *handle = process->handle;
    struct nmt_census_options options = process->context->options.census;
    GError *error = NULL;

    /* Only then does it keep the pages from which a runtime's heap is left out. */
    options.keeps_blocks |= process->shares != NULL;
    struct nmt_census *census = handle->type->take_census(handle, &options, &error);
    nmt_studies_make(process, NULL, true);
    nmt_process_set_census(process, census, error);
}

struct inspection {
    struct nmt_context context;
    GPtrArray *processes;
    GError *error; /* of the first that could not be read */
};

static void begin(struct inspection *inspection, const struct nmt_trace_options *options)
{
    struct nmt_trace_options at_once = *options;

    at_once.level = NMT_LEVEL_INSPECT;
    *inspection = (struct inspection){
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_process_free)};
    nmt_host_init_context(&inspection->context, &at_once);
}

static struct nmt_process *add(struct inspection *inspection, struct nmt_handle *handle,
                               GError **error)
{
    struct nmt_process *process =
        nmt_process_new(&inspection->context, handle->pid, handle, inspection->context.started);

    process->predates_trace = true;
    /* A second try reads the new program, if the first met an exec. */
    if (!read_once(process, NULL) && !read_once(process, error)) {
        nmt_process_free(process);
        return NULL;
    }
    for (int tries = 1; tries < NMT_HEAP_TRIES && nmt_allocators_any_torn(process->reading->heaps);
         tries++)
        read_once(process, NULL);
    g_ptr_array_add(inspection->processes, process);
    return process;
}

/* One that nobody named may come and go unremarked. */
static void add_live(struct inspection *inspection, struct nmt_images *images, pid_t pid,
                     bool is_named)
{
    g_autoptr(GError) error = NULL;
    struct nmt_proc *proc = nmt_proc_open(pid, &error);
    struct nmt_handle *handle = proc ? nmt_procfs_handle_new(images, pid, proc, NULL) : NULL;

    if (handle && !add(inspection, handle, &error)) {
        g_autoptr(GError) cause = g_steal_pointer(&error);

        nmt_fail(&error, cause->code, "process %d: %s%s", pid, cause->message,
                 cause->code == EACCES || cause->code == EPERM
                     ? "; this needs root privilege: run it with sudo"
                     : "");
    }
    if (error && (is_named || (proc && !nmt_proc_has_exited(proc)))) {
        nmt_context_warn(&inspection->context, "the answer leaves out %s", error->message);
        if (!inspection->error)
            inspection->error = g_steal_pointer(&error);
    }
    nmt_handle_unref(handle);
    nmt_proc_unref(proc);
}

/* Returns whether any is left. A process that ends meanwhile keeps its last census. */
static bool take_censuses(const struct inspection *inspection, uint64_t deadline)
{
    bool any = false;

    for (guint i = 0; i < inspection->processes->len && (!any || nmt_clock_now() < deadline); i++) {
        struct nmt_process *process = inspection->processes->pdata[i];

        take_census(process);
        any |= process->census && !process->handle->type->has_exited(process->handle);
    }
    return any;
}

static void keep_watch(struct inspection *inspection, const struct nmt_watch *watch)
{
    uint64_t started = inspection->context.started;

    nmt_context_warn(&inspection->context, "%s", watch->warning);
    for (guint i = 0; i < inspection->processes->len; i++)
        ((struct nmt_process *)inspection->processes->pdata[i])->survey = nmt_survey_new();
    for (bool goes_on = true;;) {
        uint64_t before = nmt_clock_now();
        bool any = take_censuses(inspection, before + watch->duration / WATCH_LEAST_ROUNDS);
        uint64_t now = nmt_clock_now();

        if (!goes_on || !any || now >= started + watch->duration)
            break;
        uint64_t pause = MAX((now - before) * WATCH_PAUSE_FACTOR, watch->duration / WATCH_CENSUSES);
        goes_on = watch->pause(
            watch->data, MIN(MIN(pause, watch->duration / 2), started + watch->duration - now),
            now - started);
    }
    for (guint i = 0; i < inspection->processes->len; i++)
        if (!read_once(inspection->processes->pdata[i], NULL))
            nmt_process_warn(inspection->processes->pdata[i],
                             "it ended after %.0f s, so this is how it last stood",
                             nmt_context_elapsed(&inspection->context, nmt_clock_now()));
}

/* NULL if it has no process, and `fails` says that that is an error. `watch` may be NULL. */
static struct nmt_snapshot *finish(struct inspection *inspection, const struct nmt_watch *watch,
                                   bool fails)
{
    struct nmt_context *context = &inspection->context;
    struct nmt_snapshot *snapshot = NULL;

    if (watch)
        keep_watch(inspection, watch);
    else if (context->options.census.is_wanted)
        take_censuses(inspection, UINT64_MAX);
    if (inspection->processes->len || !fails)
        snapshot = nmt_freeze_begin(context, watch ? nmt_clock_now() : context->started);
    for (guint i = 0; i < inspection->processes->len; i++)
        g_ptr_array_add(snapshot->processes,
                        nmt_freeze_process(inspection->processes->pdata[i], nmt_clock_now()));
    g_ptr_array_unref(inspection->processes);
    nmt_context_clear(context);
    return snapshot;
}

static struct nmt_cgroup_watch *watch_cgroups(const struct inspection *inspection,
                                              const struct nmt_trace_options *options)
{
    struct nmt_cgroup_watch *watch = nmt_cgroup_watch_start(options->filter.cgroups, true, false);
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (guint i = 0; i < inspection->processes->len; i++)
        g_array_append_val(pids, ((struct nmt_process *)inspection->processes->pdata[i])->pid);
    nmt_cgroup_watch_set_pids(watch, pids);
    return watch;
}

struct nmt_snapshot *nmt_inspect_watch(pid_t pid, const struct nmt_trace_options *options,
                                       const struct nmt_watch *watch, GError **error)
{
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct nmt_images *images = nmt_images_new(options->debug_directories);
    struct inspection inspection;

    if (pid)
        g_array_append_val(named, pid);
    if (options->more_pids)
        g_array_append_vals(named, options->more_pids->data, options->more_pids->len);
    g_autoptr(GArray) others = !pid              ? nmt_family_list(NULL, &options->filter)
                               : options->follow ? nmt_family_list(named, NULL)
                                                 : NULL;
    begin(&inspection, options);
    for (guint i = 0; i < named->len + (others ? others->len : 0); i++) {
        pid_t next = i < named->len ? g_array_index(named, pid_t, i)
                                    : g_array_index(others, pid_t, i - named->len);

        if (g_hash_table_add(seen, GINT_TO_POINTER(next)))
            add_live(&inspection, images, next, i < named->len);
    }
    struct nmt_cgroup_watch *cgroups = watch_cgroups(&inspection, options);
    struct nmt_snapshot *snapshot = finish(&inspection, watch, inspection.error);
    if (snapshot)
        nmt_cgroup_watch_freeze(cgroups, snapshot, watch, CGROUP_PATIENCE);
    nmt_cgroup_watch_free(cgroups);
    if (!snapshot)
        g_propagate_error(error, g_steal_pointer(&inspection.error));
    g_clear_error(&inspection.error);
    nmt_images_unref(images);
    return snapshot;
}

struct nmt_snapshot *nmt_inspect(pid_t pid, const struct nmt_trace_options *options, GError **error)
{
    return nmt_inspect_watch(pid, options, NULL, error);
}

struct nmt_snapshot *nmt_inspect_core(const char *path, const struct nmt_trace_options *options,
                                      GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    int64_t written;
    struct nmt_handle *handle =
        nmt_core_handle_open(path, options->debug_directories, warnings, &written, error);
    struct inspection inspection;

    begin(&inspection, options);
    struct nmt_process *process = handle ? add(&inspection, handle, error) : NULL;
    for (guint i = 0; process && i < warnings->len; i++)
        nmt_process_warn(process, "%s", (const char *)warnings->pdata[i]);
    struct nmt_snapshot *snapshot = finish(&inspection, NULL, true);
    nmt_handle_unref(handle);
    g_prefix_error(error, "%s: ", path);
    if (snapshot) {
        snapshot->started = snapshot->time = written;
        snapshot->host = snapshot->kernel = "";
    }
    return snapshot;
}
