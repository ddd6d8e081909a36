#include "tracer/targets.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "proc/launch.h"
#include "tracer/freeze.h"
#include "tracer/reconcile.h"

#define MAX_EXITED 1000

static void free_target(void *data)
{
    struct nmt_target *target = data;

    nmt_probes_free(target->probes);
    nmt_process_free(target->process);
    g_clear_pointer(&target->frozen, nmt_process_info_unref);
    g_free(target);
}

void nmt_targets_init(struct nmt_targets *targets, struct nmt_context *context,
                      struct nmt_capture *capture, struct nmt_prober *prober)
{
    *targets = (struct nmt_targets){.context = context,
                                    .capture = capture,
                                    .prober = prober,
                                    .all = g_ptr_array_new_with_free_func(free_target),
                                    .live = g_hash_table_new(NULL, NULL)};
}

void nmt_targets_clear(struct nmt_targets *targets)
{
    g_clear_pointer(&targets->live, g_hash_table_unref);
    g_clear_pointer(&targets->all, g_ptr_array_unref);
}

static struct nmt_target *enlist(struct nmt_targets *targets, struct nmt_process *process,
                                 bool own_child)
{
    struct nmt_target *target = g_new(struct nmt_target, 1);

    *target = (struct nmt_target){.pid = process->pid,
                                  .process = process,
                                  .probes = nmt_probes_new(targets->prober, own_child),
                                  .own_child = own_child,
                                  .dormant = own_child};
    g_ptr_array_add(targets->all, target);
    g_hash_table_insert(targets->live, GINT_TO_POINTER(target->pid), target);
    return target;
}

bool nmt_targets_add(struct nmt_targets *targets, struct nmt_proc *proc, bool own_child,
                     GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (!nmt_capture_add_process(targets->capture, proc->pid, own_child, error))
        return false;
    struct nmt_target *target = enlist(
        targets, nmt_process_new(targets->context, proc->pid, proc, nmt_clock_now()), own_child);
    if (own_child)
        return true;

    /* The hooks are live already, so what changes during the reading is replayed over it. */
    target->process->predates_trace = true;
    if (!nmt_reconcile_begin(target->process, &cause) && cause->code != ESRCH &&
        cause->code != ENOENT)
        return nmt_fail(error, cause->code, "process %d: %s", proc->pid, cause->message);
    return nmt_probes_update(target->probes, target->process, 0, error);
}

void nmt_targets_count_losses(const struct nmt_targets *targets, const struct nmt_target *target)
{
    target->process->lost_events =
        nmt_excess(nmt_capture_lost_events(targets->capture, target->pid), target->lost_before);
}

static void forget_oldest_child(struct nmt_targets *targets)
{
    for (guint i = 1; i < targets->all->len; i++) {
        if (((const struct nmt_target *)targets->all->pdata[i])->frozen) {
            g_ptr_array_remove_index(targets->all, i);
            targets->forgotten++;
            return;
        }
    }
}

void nmt_targets_end(struct nmt_targets *targets, struct nmt_target *target, uint64_t time)
{
    nmt_targets_count_losses(targets, target);
    nmt_capture_remove_process(targets->capture, target->pid);
    g_hash_table_remove(targets->live, GINT_TO_POINTER(target->pid));
    targets->last_used = NULL;
    if (target->dormant && !target->own_child) {
        g_ptr_array_remove(targets->all, target);
        return;
    }
    g_clear_pointer(&target->probes, nmt_probes_free);
    target->process->exited_at = time;
    target->frozen = nmt_freeze_process(target->process, time);
    g_clear_pointer(&target->process, nmt_process_free);
    if (targets->all->len - g_hash_table_size(targets->live) > MAX_EXITED)
        forget_oldest_child(targets);
}

static void on_exit_event(struct nmt_targets *targets, struct nmt_target *target,
                          const struct nmt_event *event)
{
    int status = (int)event->detail;
    double elapsed = nmt_context_elapsed(targets->context, event->time);

    if (WIFSIGNALED(status))
        nmt_process_warn(target->process, "it was killed by signal %d (%s) at %.1f s",
                         WTERMSIG(status), g_strsignal(WTERMSIG(status)), elapsed);
    else if (!target->own_child && target == targets->all->pdata[0])
        nmt_process_warn(target->process,
                         "it exited with status %d at %.1f s, which ended its trace",
                         WEXITSTATUS(status), elapsed);
    nmt_targets_end(targets, target, event->time);
}

static void on_fork(struct nmt_targets *targets, const struct nmt_target *parent,
                    const struct nmt_event *event)
{
    pid_t pid = (pid_t)event->detail;
    struct nmt_target *previous = g_hash_table_lookup(targets->live, GINT_TO_POINTER(pid));
    struct nmt_proc *proc = nmt_proc_open(pid, NULL);
    bool borrows_memory = event->flags & NMT_FLAG_SHARES_MEMORY;

    if (previous)
        nmt_targets_end(targets, previous, event->time);
    nmt_targets_count_losses(targets, parent);
    struct nmt_target *child =
        enlist(targets,
               borrows_memory ? nmt_process_new(targets->context, pid, proc, event->time)
                              : nmt_process_fork(parent->process, pid, proc),
               false);
    child->dormant = borrows_memory;
    /* Every child has its gap to report, and there may be thousands. */
    child->process->quiet = true;
    nmt_probes_inherit(child->probes, parent->probes, child->process, event->time);
    nmt_proc_unref(proc);
}

static void on_exec(struct nmt_targets *targets, struct nmt_target *target,
                    const struct nmt_event *event)
{
    struct nmt_process *old = target->process;
    struct nmt_process *process =
        nmt_process_new(targets->context, target->pid, old->proc, event->time);
    g_autoptr(GError) error = NULL;

    target->process = process;
    process->quiet = old->quiet;
    /* Only if nothing has happened since can earlier losses be told from this program's. */
    if (event->flags & NMT_FLAG_HELD)
        target->lost_before = nmt_capture_lost_events(targets->capture, target->pid);
    if (old->predates_trace && target == targets->all->pdata[0])
        nmt_process_warn(process,
                         "it called exec at %.1f s; these are the tables of the new program",
                         nmt_context_elapsed(targets->context, event->time));
    target->dormant = false;
    target->ticket = target->next_reading = 0;
    nmt_process_free(old);
    nmt_probes_execed(target->probes, process, event->detail, event->time);
    if (!nmt_reconcile_begin(process, &error)) {
        process->inexact = true;
        nmt_process_warn(process, "the new program's own mappings are missing, because %s",
                         error->message);
    }
}

/* Held at _exit, the process can give a last reading that is as good as exact. */
static void on_exiting(struct nmt_target *target)
{
    struct nmt_process *process = target->process;

    target->ticket = 0;
    nmt_reconcile_expect(process);
    nmt_reconcile(process, nmt_reading_take(process->proc, nmt_reconcile_parts(process), NULL));
}

static struct nmt_target *find(struct nmt_targets *targets, pid_t pid)
{
    if (!targets->last_used || targets->last_used->pid != pid)
        targets->last_used = g_hash_table_lookup(targets->live, GINT_TO_POINTER(pid));
    return targets->last_used;
}

void nmt_targets_handle(struct nmt_targets *targets, const struct nmt_event *event, size_t size)
{
    struct nmt_target *target = find(targets, (pid_t)event->pid);
    bool held = event->flags & NMT_FLAG_HELD;

    if (!target)
        return;
    switch (event->type) {
    case NMT_EVENT_EXIT:
        on_exit_event(targets, target, event);
        return;
    case NMT_EVENT_FORK:
        on_fork(targets, target, event);
        break;
    case NMT_EVENT_EXEC:
        on_exec(targets, target, event);
        break;
    case NMT_EVENT_EXITING:
        if (held)
            on_exiting(target);
        break;
    case NMT_EVENT_THREAD_EXIT:
        nmt_probes_thread_exited(target->probes, target->process, (pid_t)event->tid, event->time);
        G_GNUC_FALLTHROUGH;
    default:
        nmt_process_handle(target->process, event, size);
    }
    if (target->process->new_images->len)
        nmt_probes_update(target->probes, target->process, held ? 0 : event->time, NULL);
    if (held) {
        nmt_launch_resume(target->pid);
        targets->holds_ended++;
    }
}
