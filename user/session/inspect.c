#include "session/inspect.h"

#include <errno.h>

#include "core/freeze.h"
#include "core/modules.h"
#include "core/reconcile.h"
#include "core/studies.h"
#include "heap/allocators.h"
#include "session/host.h"
#include "source/corefile/handle.h"
#include "source/procfs/handle.h"

#define WATCH_CENSUSES 30
#define WATCH_PAUSE_FACTOR 9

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

/* A process that ends meanwhile keeps its last reading and census. */
static void keep_watch(struct nmt_process *process, const struct nmt_watch *watch)
{
    const struct nmt_handle *handle = process->handle;
    uint64_t started = process->context->started;

    nmt_process_warn(process, "%s", watch->warning);
    process->survey = nmt_survey_new();
    for (bool goes_on = true;;) {
        uint64_t before = nmt_clock_now();

        take_census(process);
        uint64_t now = nmt_clock_now();
        if (!goes_on || !process->census || now >= started + watch->duration ||
            handle->type->has_exited(handle))
            break;
        uint64_t pause = MAX((now - before) * WATCH_PAUSE_FACTOR, watch->duration / WATCH_CENSUSES);
        goes_on = watch->pause(
            watch->data, MIN(MIN(pause, watch->duration / 2), started + watch->duration - now),
            now - started);
    }
    if (!read_once(process, NULL))
        nmt_process_warn(process, "it ended after %.0f s, so this is how it last stood",
                         nmt_context_elapsed(process->context, nmt_clock_now()));
}

/* `warnings` and `watch` may be NULL. */
static struct nmt_snapshot *inspect(struct nmt_handle *handle,
                                    const struct nmt_trace_options *options,
                                    const GPtrArray *warnings, const struct nmt_watch *watch,
                                    GError **error)
{
    struct nmt_trace_options at_once = *options;
    struct nmt_snapshot *snapshot = NULL;
    struct nmt_context context;

    at_once.level = NMT_LEVEL_INSPECT;
    nmt_host_init_context(&context, &at_once);
    struct nmt_process *process = nmt_process_new(&context, handle->pid, handle, context.started);
    process->predates_trace = true;
    for (guint i = 0; warnings && i < warnings->len; i++)
        nmt_process_warn(process, "%s", (const char *)warnings->pdata[i]);
    /* A second try reads the new program, if the first met an exec. */
    if (read_once(process, NULL) || read_once(process, error)) {
        for (int tries = 1;
             tries < NMT_HEAP_TRIES && nmt_allocators_any_torn(process->reading->heaps); tries++)
            read_once(process, NULL);
        if (watch)
            keep_watch(process, watch);
        else if (options->census.is_wanted)
            take_census(process);
        snapshot = nmt_freeze_begin(&context, watch ? nmt_clock_now() : context.started);
        g_ptr_array_add(snapshot->processes, nmt_freeze_process(process, nmt_clock_now()));
    }
    nmt_process_free(process);
    nmt_context_clear(&context);
    return snapshot;
}

struct nmt_snapshot *nmt_inspect_watch(pid_t pid, const struct nmt_trace_options *options,
                                       const struct nmt_watch *watch, GError **error)
{
    struct nmt_proc *proc = nmt_proc_open(pid, error);
    g_autoptr(GError) cause = NULL;

    if (!proc)
        return NULL;
    struct nmt_images *images = nmt_images_new();
    struct nmt_handle *handle = nmt_procfs_handle_new(images, pid, proc, NULL);
    struct nmt_snapshot *snapshot = inspect(handle, options, NULL, watch, &cause);
    if (cause)
        nmt_fail(error, cause->code, "process %d: %s%s", pid, cause->message,
                 cause->code == EACCES || cause->code == EPERM
                     ? "; this needs root privilege: run it with sudo"
                     : "");
    nmt_handle_unref(handle);
    nmt_images_unref(images);
    nmt_proc_unref(proc);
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
    struct nmt_handle *handle = nmt_core_handle_open(path, warnings, &written, error);
    struct nmt_snapshot *snapshot = handle ? inspect(handle, options, warnings, NULL, error) : NULL;

    nmt_handle_unref(handle);
    g_prefix_error(error, "%s: ", path);
    if (snapshot) {
        snapshot->started = snapshot->time = written;
        snapshot->host = snapshot->kernel = "";
    }
    return snapshot;
}
