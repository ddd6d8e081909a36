#include "session/inspect.h"

#include <errno.h>

#include "core/freeze.h"
#include "core/modules.h"
#include "core/reconcile.h"
#include "session/host.h"
#include "source/procfs/handle.h"

static bool read_once(struct nmt_process *process, GError **error)
{
    const struct nmt_handle *handle = process->handle;
    struct nmt_reading *reading = handle->type->read(handle, nmt_reconcile_parts(process), error);
    g_autoptr(GArray) files = nmt_mapped_files_new();

    if (!reading)
        return false;
    nmt_modules_list_missing(process, reading->vmas, files);
    nmt_mapped_files_open(files, handle, false);
    nmt_reconcile_begin(process, reading, files);
    return true;
}

struct nmt_snapshot *nmt_inspect(pid_t pid, const struct nmt_trace_options *options, GError **error)
{
    struct nmt_proc *proc = nmt_proc_open(pid, error);
    struct nmt_snapshot *snapshot = NULL;
    struct nmt_context context;

    if (!proc)
        return NULL;
    struct nmt_trace_options at_once = *options;
    at_once.level = NMT_LEVEL_INSPECT;
    nmt_host_init_context(&context, &at_once);
    struct nmt_images *images = nmt_images_new();
    struct nmt_handle *handle = nmt_procfs_handle_new(images, pid, proc, NULL);
    struct nmt_process *process = nmt_process_new(&context, pid, handle, context.started);
    process->predates_trace = true;
    g_autoptr(GError) cause = NULL;
    /* A second try reads the new program, if the first met an exec. */
    if (read_once(process, NULL) || read_once(process, &cause)) {
        snapshot = nmt_freeze_begin(&context, context.started);
        g_ptr_array_add(snapshot->processes, nmt_freeze_process(process, nmt_clock_now()));
    } else {
        nmt_fail(error, cause->code, "process %d: %s%s", pid, cause->message,
                 cause->code == EACCES || cause->code == EPERM
                     ? "; this needs root privilege: run it with sudo"
                     : "");
    }
    nmt_process_free(process);
    nmt_handle_unref(handle);
    nmt_images_unref(images);
    nmt_context_clear(&context);
    nmt_proc_unref(proc);
    return snapshot;
}
