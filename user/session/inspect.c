#include "session/inspect.h"

#include <errno.h>

#include "base/clock.h"
#include "core/freeze.h"
#include "core/reconcile.h"

struct nmt_snapshot *nmt_inspect(pid_t pid, const struct nmt_trace_options *options, GError **error)
{
    struct nmt_proc *proc = nmt_proc_open(pid, error);
    struct nmt_snapshot *snapshot = NULL;
    struct nmt_context context;

    if (!proc)
        return NULL;
    struct nmt_trace_options at_once = *options;
    at_once.level = NMT_LEVEL_INSPECT;
    nmt_context_init(&context, &at_once, nmt_clock_now());
    struct nmt_process *process = nmt_process_new(&context, pid, proc, context.started);
    process->predates_trace = true;
    g_autoptr(GError) cause = NULL;
    /* A second try reads the new program, if the first met an exec. */
    if (nmt_reconcile_begin(process, NULL) || nmt_reconcile_begin(process, &cause)) {
        snapshot = nmt_freeze_begin(&context, context.started);
        g_ptr_array_add(snapshot->processes, nmt_freeze_process(process, nmt_clock_now()));
    } else {
        nmt_fail(error, cause->code, "process %d: %s%s", pid, cause->message,
                 cause->code == EACCES || cause->code == EPERM
                     ? "; this needs root privilege: run it with sudo"
                     : "");
    }
    nmt_process_free(process);
    nmt_context_clear(&context);
    nmt_proc_unref(proc);
    return snapshot;
}
