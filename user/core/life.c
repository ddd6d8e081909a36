#include "core/life.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/units.h"
#include "core/ending.h"
#include "core/events.h"
#include "core/lookup.h"
#include "core/probing.h"
#include "core/programs.h"
#include "core/unloading.h"

/* Waiting events may take this many times the ring's memory, and never less than the minimum. */
#define BACKLOG_RINGS 4
#define MIN_BACKLOG_BYTES (128 * NMT_MIB)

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
    bool is_alarming = !target->dormant && (is_first || cause != NMT_ALARM_EXIT);
    nmt_ending_begin(targets, target, event->time, event->size, is_alarming ? &cause : NULL);
}

/* `parent` is NULL for a process that has no tables to inherit. */
static struct nmt_target *meet(struct nmt_targets *targets, pid_t pid,
                               const struct nmt_process *parent, uint64_t time)
{
    struct nmt_handle *handle = targets->source->open(targets->source, pid, NULL);
    struct nmt_target *target =
        nmt_targets_enlist(targets, parent ? nmt_process_fork(parent, pid, handle, time)
                                           : nmt_process_new(targets->context, pid, handle, time));

    target->dormant = !parent;
    nmt_targets_want_reading(targets, target);
    /* Every child has its gap to report, and there may be thousands. */
    target->process->quiet = true;
    nmt_handle_unref(handle);
    return target;
}

static void on_fork(struct nmt_targets *targets, const struct nmt_target *parent,
                    const struct nmt_event *event)
{
    pid_t pid = (pid_t)event->detail;
    struct nmt_target *previous = nmt_targets_find(targets, pid);

    /* Its exit was lost. */
    if (previous)
        nmt_ending_begin(targets, previous, event->time, 0, NULL);
    nmt_targets_count_losses(targets, parent);
    nmt_probing_follow(targets,
                       meet(targets, pid,
                            event->flags & NMT_FLAG_SHARES_MEMORY ? NULL : parent->process,
                            event->time),
                       event);
}

/* The source follows a process until it is untracked, and may have taken on children by then. */
static void handle_unwanted(struct nmt_targets *targets, const struct nmt_event *event)
{
    if (event->type == NMT_EVENT_FORK && !nmt_targets_find(targets, (pid_t)event->detail))
        targets->source->untrack(targets->source, (pid_t)event->detail, false);
    else if (event->type == NMT_EVENT_EXEC && targets->context->is_system)
        g_array_append_val(targets->untraced_execs, event->pid);
}

/* These say nothing of memory, and `target` may be NULL. Returns false for any other event. */
static bool handle_notice(struct nmt_targets *targets, struct nmt_target *target,
                          const struct nmt_event *event, size_t size)
{
    struct nmt_event whole = {0};

    switch (event->type) {
    case NMT_EVENT_OTHER_EXEC:
        g_array_append_val(targets->untraced_execs, event->pid);
        return true;
    case NMT_EVENT_STARTED:
    case NMT_EVENT_RETURNS_UNSAFE:
        memcpy(&whole, event, MIN(size, sizeof(whole)));
        nmt_probing_follow(targets, target, &whole);
        return true;
    case NMT_EVENT_CODE_REPLACED:
        if (target)
            nmt_probing_note_replaced(target, event->address);
        return true;
    case NMT_EVENT_LOSS:
        if (target)
            target->lost_in_backlog += event->size;
        return true;
    case NMT_EVENT_READING:
        if (target)
            nmt_programs_reconcile(targets, target, event);
        return true;
    default:
        return false;
    }
}

static void change_tables(struct nmt_targets *targets, struct nmt_target *target,
                          const struct nmt_event *event, size_t size)
{
    struct nmt_process *process = target->process;

    nmt_events_apply(process, event, size);
    if (event->type <= NMT_EVENT_RELEASE)
        return;
    nmt_unloading_tend(targets, process, event->time);
    if (process->unopened.file.path || process->unopened.needs_maps)
        nmt_programs_open_code(targets, target, event);
    else if (process->new_images->len || event->flags & NMT_FLAG_HELD ||
             event->type == NMT_EVENT_THREAD_EXIT)
        nmt_probing_follow(targets, target, event);
}

static void apply(void *data, const struct nmt_event *event, size_t size)
{
    struct nmt_targets *targets = data;
    struct nmt_target *target = nmt_targets_find(targets, (pid_t)event->pid);

    if (event->type > NMT_EVENT_FORK && handle_notice(targets, target, event, size))
        return;
    if (!target && nmt_context_traces_all(targets->context) &&
        (event->type == NMT_EVENT_FILE || event->type == NMT_EVENT_EXEC))
        target = meet(targets, (pid_t)event->pid, NULL, event->time);
    if (!target) {
        handle_unwanted(targets, event);
        return;
    }
    nmt_targets_want_reading(targets, target);
    target->needs_ledger = target->needs_interval = true;
    if (event->type == NMT_EVENT_EXIT)
        on_exit_event(targets, target, event);
    else if (event->type == NMT_EVENT_FORK)
        on_fork(targets, target, event);
    else if (event->type == NMT_EVENT_EXEC)
        nmt_programs_exec(targets, target, event);
    else if (event->type == NMT_EVENT_EXITING && event->flags & NMT_FLAG_HELD)
        nmt_programs_read_at_exit(targets, target, event);
    else
        change_tables(targets, target, event, size);
}

/* Only the events that copy, close or check the probes' reports need to have them all. */
static bool must_wait(void *data, const struct nmt_event *event)
{
    const struct nmt_target *target = nmt_targets_find(data, (pid_t)event->pid);

    return target && (target->lookup ||
                      (target->probe_jobs &&
                       (event->type == NMT_EVENT_FORK || event->type == NMT_EVENT_EXITING ||
                        event->type == NMT_EVENT_EXIT || event->type == NMT_EVENT_CODE_REPLACED)));
}

void nmt_life_handle(struct nmt_targets *targets, const struct nmt_event *event, size_t size)
{
    if ((targets->backlog.queue_count && nmt_backlog_is_behind(&targets->backlog, event)) ||
        must_wait(targets, event))
        nmt_backlog_add(&targets->backlog, event, size);
    else
        apply(targets, event, size);
}

bool nmt_life_is_waiting(const struct nmt_targets *targets, const struct nmt_target *target)
{
    return target->lookup || target->probe_jobs ||
           nmt_backlog_is_behind(&targets->backlog,
                                 &(struct nmt_event){.pid = (uint32_t)target->pid});
}

void nmt_life_take_reading(struct nmt_targets *targets, struct nmt_target *target,
                           struct nmt_reading *reading)
{
    struct nmt_event event = {.type = NMT_EVENT_READING,
                              .pid = (uint32_t)target->pid,
                              .time = nmt_clock_now(),
                              .address = target->ticket};

    nmt_reading_free(target->fresh_reading);
    target->fresh_reading = reading;
    nmt_life_handle(targets, &event, sizeof(event));
}

bool nmt_life_add(struct nmt_targets *targets, struct nmt_handle *handle, bool own_child,
                  GError **error)
{
    if (!targets->source->track(targets->source, handle->pid, own_child, error))
        return false;
    struct nmt_target *target = nmt_targets_enlist(
        targets, nmt_process_new(targets->context, handle->pid, handle, nmt_clock_now()));

    target->own_child = own_child;
    target->dormant = true;
    if (!targets->context->is_system && !targets->first_pid)
        targets->first_pid = handle->pid;
    if (!own_child)
        nmt_programs_attach(targets, target);
    return true;
}

void nmt_life_init(struct nmt_targets *targets, struct nmt_context *context,
                   struct nmt_source *source, struct nmt_scheduler *scheduler)
{
    nmt_targets_init(targets, context, source, scheduler);
    nmt_backlog_init(&targets->backlog, (struct nmt_backlog_client){must_wait, apply, targets},
                     MAX(BACKLOG_RINGS * context->options.ring_bytes, MIN_BACKLOG_BYTES));
}

void nmt_life_clear(struct nmt_targets *targets)
{
    for (guint i = 0; targets->live && i < targets->live->len; i++)
        nmt_lookup_cancel(targets->live->pdata[i]);
    nmt_targets_clear(targets);
}
