#include "core/life.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/units.h"
#include "core/events.h"
#include "core/modules.h"
#include "core/reconcile.h"
#include "source/bpf/returns.h"

static enum nmt_alarm_cause cause_of_death(const struct nmt_event *event)
{
    int signal = WIFSIGNALED((int)event->detail) ? WTERMSIG((int)event->detail) : 0;

    if (event->flags & NMT_FLAG_OOM_KILLED && signal == SIGKILL)
        return NMT_ALARM_OOM_KILL;
    return signal == SIGKILL || signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS
               ? NMT_ALARM_CRASH
               : NMT_ALARM_EXIT;
}

static void on_exit_event(struct nmt_targets *targets, struct nmt_target *target,
                          const struct nmt_event *event)
{
    int status = (int)event->detail;
    double elapsed = nmt_context_elapsed(targets->context, event->time);
    enum nmt_alarm_cause cause = cause_of_death(event);
    bool is_first = target->pid == targets->first_pid;

    target->process->final_rss = event->old_size;
    target->process->oom_killed = cause == NMT_ALARM_OOM_KILL;
    if (target->process->oom_killed)
        nmt_process_warn(target->process,
                         "the kernel's OOM killer ended it at %.1f s, after an RSS of up to %s",
                         elapsed, nmt_size_label(event->size).text);
    else if (WIFSIGNALED(status))
        nmt_process_warn(target->process, "it was killed by signal %d (%s) at %.1f s",
                         WTERMSIG(status), g_strsignal(WTERMSIG(status)), elapsed);
    else if (!target->own_child && is_first)
        nmt_process_warn(target->process,
                         "it exited with status %d at %.1f s, which ended its trace",
                         WEXITSTATUS(status), elapsed);
    if (!target->dormant && (is_first || cause != NMT_ALARM_EXIT))
        nmt_targets_raise_alarm(targets, target->pid, cause);
    nmt_targets_end(targets, target, event->time, event->size);
}

/* `parent` is NULL for a process that has no tables to inherit. */
static struct nmt_target *meet(struct nmt_targets *targets, pid_t pid,
                               const struct nmt_process *parent, uint64_t time)
{
    struct nmt_proc *proc = nmt_proc_open(pid, NULL);
    struct nmt_target *target =
        nmt_targets_enlist(targets, parent ? nmt_process_fork(parent, pid, proc, time)
                                           : nmt_process_new(targets->context, pid, proc, time));

    target->dormant = !parent;
    nmt_targets_want_reading(targets, target);
    /* Every child has its gap to report, and there may be thousands. */
    target->process->quiet = true;
    nmt_proc_unref(proc);
    return target;
}

static void on_fork(struct nmt_targets *targets, const struct nmt_target *parent,
                    const struct nmt_event *event)
{
    pid_t pid = (pid_t)event->detail;
    struct nmt_target *previous = nmt_targets_find(targets, pid);

    if (previous)
        nmt_targets_end(targets, previous, event->time, 0);
    nmt_targets_count_losses(targets, parent);
    struct nmt_target *child = meet(
        targets, pid, event->flags & NMT_FLAG_SHARES_MEMORY ? NULL : parent->process, event->time);
    child->returns_are_unsafe = parent->returns_are_unsafe;
    nmt_probes_inherit(child->probes, parent->probes, child->process);
    if (!(event->flags & NMT_FLAG_HELD))
        nmt_probes_note_fork_gap(child->probes, child->process, event->time);
}

/* Returns whether the process has waited for the tracer all along. */
static bool end_hold(const struct nmt_targets *targets, const struct nmt_event *event)
{
    return event->flags & NMT_FLAG_HELD &&
           nmt_holds_end(nmt_capture_holds(targets->capture), event->time, NULL);
}

/* The parent goes on last, so that it never finds its child stopped. */
static void on_started(const struct nmt_targets *targets, struct nmt_target *child,
                       const struct nmt_event *event)
{
    if (!end_hold(targets, event) && child)
        nmt_probes_note_fork_gap(child->probes, child->process, event->time);
    nmt_holds_end(nmt_capture_holds(targets->capture), event->entered, NULL);
}

/* A program that is gone before it can be read still has its frames named. */
static void add_program(struct nmt_process *process, const struct nmt_thread *caller,
                        const struct nmt_event *event)
{
    struct nmt_vma code = {.start = nmt_page_floor(event->address),
                           .end = nmt_page_ceiling(event->address + event->size),
                           .inode = caller->inode,
                           .path = caller->path,
                           .prot = PROT_READ | PROT_EXEC};
    struct nmt_image *image =
        nmt_images_open(process->context->images, NULL, process->root, &code, NULL);
    if (!image)
        return;

    for (guint i = image->file->segments->len; i-- > 0;)
        if (g_array_index(image->file->segments, GElf_Phdr, i).p_flags & PF_X)
            code.offset =
                nmt_page_floor(g_array_index(image->file->segments, GElf_Phdr, i).p_offset);
    nmt_modules_add(process, &code);
    nmt_image_unref(image);
}

static void on_exec(struct nmt_targets *targets, struct nmt_target *target,
                    const struct nmt_event *event)
{
    struct nmt_process *old = target->process;
    struct nmt_process *process =
        nmt_process_new(targets->context, target->pid, old->proc, event->time);
    const struct nmt_thread *caller =
        g_hash_table_lookup(old->threads, GUINT_TO_POINTER(event->tid));
    g_autoptr(GError) error = NULL;

    target->process = process;
    process->quiet = old->quiet;
    /* Only if nothing has happened since can earlier losses be told from this program's. */
    if (event->flags & NMT_FLAG_HELD)
        target->lost_before = nmt_capture_lost_events(targets->capture, target->pid);
    if (old->predates_trace && target->pid == targets->first_pid)
        nmt_process_warn(process,
                         "it called exec at %.1f s; these are the tables of the new program",
                         nmt_context_elapsed(targets->context, event->time));
    target->dormant = target->returns_are_unsafe = false;
    target->ticket = target->read_rss = target->rss = target->next_reading = target->next_ledger =
        0;
    nmt_probes_execed(target->probes, process, event);
    if (!nmt_reconcile_begin(process, &error)) {
        process->inexact = true;
        nmt_process_warn(process, "the new program's own mappings are missing, because %s",
                         error->message);
        if (caller && caller->path)
            add_program(process, caller, event);
    }
    nmt_process_free(old);
    nmt_probes_drop_unmapped(target->probes, process);
}

/* Held at _exit, the process can give a last reading that is as good as exact. */
static void on_exiting(struct nmt_targets *targets, struct nmt_target *target)
{
    struct nmt_process *process = target->process;

    target->ticket = 0;
    nmt_targets_check_rss(targets, target);
    nmt_reconcile_expect(process);
    struct nmt_reading *reading =
        nmt_reading_take(process->proc, nmt_reconcile_parts(process) | NMT_READ_PATCHES, NULL);
    /* At the end of the trace it is we who remove them. */
    if (reading && nmt_capture_holds(targets->capture).state->own_child)
        nmt_probes_check(target->probes, process, reading);
    nmt_reconcile(process, reading);
}

/* The name of a process changes at exec, and with it perhaps the filter's answer. */
static bool stops_matching(const struct nmt_targets *targets, const struct nmt_target *target)
{
    const struct nmt_trace_options *options = &targets->context->options;
    const struct nmt_proc *proc = target->process->proc;

    if (nmt_filter_is_empty(&options->filter) || options->follow)
        return false;
    /* Of one that is gone already, only the name is known. */
    return !nmt_filter_takes_name(&options->filter, target->process->comm) ||
           (proc && !nmt_filter_matches(&options->filter, proc->directory) &&
            !nmt_proc_has_exited(proc));
}

/* BPF follows a process until it hears that it was dropped, and may have taken on children since.
 */
static void handle_unwanted(struct nmt_targets *targets, const struct nmt_event *event)
{
    if (event->type == NMT_EVENT_FORK && !nmt_targets_find(targets, (pid_t)event->detail))
        nmt_capture_drop_process(targets->capture, (pid_t)event->detail);
    else if (event->type == NMT_EVENT_EXEC && targets->context->is_system)
        g_array_append_val(targets->strangers, event->pid);
}

static struct nmt_target *target_of(struct nmt_targets *targets, const struct nmt_event *event)
{
    struct nmt_target *target = nmt_targets_find(targets, (pid_t)event->pid);
    const struct nmt_context *context = targets->context;

    if (!target && context->is_system && nmt_filter_is_empty(&context->options.filter) &&
        (event->type == NMT_EVENT_FILE || event->type == NMT_EVENT_EXEC))
        return meet(targets, (pid_t)event->pid, NULL, event->time);
    if (!target)
        handle_unwanted(targets, event);
    if (target && event->type == NMT_EVENT_EXEC && stops_matching(targets, target)) {
        nmt_targets_drop(targets, target);
        return NULL;
    }
    return target;
}

/* These may concern a process that is not traced. Returns false for any other event. */
static bool handle_notice(struct nmt_targets *targets, const struct nmt_event *event)
{
    struct nmt_target *target = nmt_targets_find(targets, (pid_t)event->pid);

    switch (event->type) {
    case NMT_EVENT_OTHER_EXEC:
        g_array_append_val(targets->strangers, event->pid);
        return true;
    case NMT_EVENT_STARTED:
        on_started(targets, target, event);
        return true;
    case NMT_EVENT_RETURNS_UNSAFE:
        nmt_returns_handle(targets, target, event);
        return true;
    case NMT_EVENT_CODE_REPLACED:
        if (target)
            nmt_probes_code_replaced(target->probes, target->process, event->address);
        return true;
    default:
        return false;
    }
}

void nmt_life_handle(struct nmt_targets *targets, const struct nmt_event *event, size_t size)
{
    if (event->type > NMT_EVENT_FORK && handle_notice(targets, event))
        return;
    struct nmt_target *target = target_of(targets, event);
    if (!target)
        return;

    nmt_targets_want_reading(targets, target);
    target->needs_ledger = target->needs_interval = true;
    switch (event->type) {
    case NMT_EVENT_EXIT:
        on_exit_event(targets, target, event);
        return;
    case NMT_EVENT_FORK:
        /* A hold lasts until the child has started. */
        on_fork(targets, target, event);
        return;
    case NMT_EVENT_EXEC:
        on_exec(targets, target, event);
        break;
    case NMT_EVENT_EXITING:
        if (event->flags & NMT_FLAG_HELD)
            on_exiting(targets, target);
        break;
    case NMT_EVENT_THREAD_EXIT:
        nmt_probes_thread_exited(target->probes, target->process, (pid_t)event->tid, event->time);
        G_GNUC_FALLTHROUGH;
    default:
        nmt_events_apply(target->process, event, size);
    }
    bool has_new_code = target->process->new_images->len;
    if (has_new_code)
        nmt_targets_probe(targets, target, NULL);
    bool was_held = end_hold(targets, event);
    if (has_new_code)
        nmt_probes_note_gaps(target->probes, target->process, was_held ? 0 : event->time);
}
