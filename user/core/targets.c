#include "core/targets.h"

#include <errno.h>
#include <signal.h>

#include "core/freeze.h"
#include "core/reconcile.h"
#include "source/bpf/features.h"
#include "source/bpf/returns.h"

#define MAX_EXITED_CHILDREN 1000
#define MAX_EXITED_IN_SYSTEM 256
#define MAX_ALARMS 16
/* The share of a core that closing ledgers for the timeline may take is one in this. */
#define LEDGER_PAUSE_FACTOR 40

static void free_target(void *data)
{
    struct nmt_target *target = data;

    nmt_probes_free(target->probes);
    nmt_process_free(target->process);
    g_free(target);
}

void nmt_targets_init(struct nmt_targets *targets, struct nmt_context *context,
                      struct nmt_capture *capture, struct nmt_prober *prober)
{
    *targets = (struct nmt_targets){
        .context = context,
        .capture = capture,
        .prober = prober,
        .live = g_ptr_array_new_with_free_func(free_target),
        .by_pid = g_hash_table_new(NULL, NULL),
        .intervals = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_process_info_unref),
        .strangers = g_array_new(FALSE, FALSE, sizeof(pid_t))};
    nmt_exits_init(&targets->exits,
                   context->is_system ? MAX_EXITED_IN_SYSTEM : MAX_EXITED_CHILDREN);
}

void nmt_targets_clear(struct nmt_targets *targets)
{
    g_clear_pointer(&targets->by_pid, g_hash_table_unref);
    g_clear_pointer(&targets->live, g_ptr_array_unref);
    g_clear_pointer(&targets->first_exited, nmt_process_info_unref);
    g_clear_pointer(&targets->intervals, g_ptr_array_unref);
    g_clear_pointer(&targets->strangers, g_array_unref);
    g_queue_clear_full(&targets->alarms, g_free);
    nmt_exits_clear(&targets->exits);
}

static struct nmt_target *enlist(struct nmt_targets *targets, struct nmt_process *process,
                                 bool own_child)
{
    struct nmt_target *target = g_new(struct nmt_target, 1);

    *target = (struct nmt_target){.pid = process->pid,
                                  .process = process,
                                  .probes = nmt_probes_new(targets->prober, own_child),
                                  .own_child = own_child,
                                  .dormant = own_child,
                                  .needs_ledger = true,
                                  .needs_interval = true};
    g_ptr_array_add(targets->live, target);
    g_hash_table_insert(targets->by_pid, GINT_TO_POINTER(target->pid), target);
    return target;
}

struct nmt_target *nmt_targets_enlist(struct nmt_targets *targets, struct nmt_process *process)
{
    return enlist(targets, process, false);
}

/* A process that we could stop and never continue is better left to its luck. */
static void check_right_to_continue(struct nmt_targets *targets, pid_t pid)
{
    if ((kill(pid, 0) == 0 || errno != EPERM) &&
        (!targets->context->is_system || nmt_features_may_signal_any_process()))
        return;
    nmt_capture_holds(targets->capture).state->guarded = false;
    if (nmt_context_measures(targets->context, NMT_FIGURE_BLOCKS))
        nmt_context_warn(
            targets->context,
            "nmtrace may not signal its targets (CAP_KILL), so it cannot save one that "
            "copies its code, or that begins to use a higher signal stack");
}

bool nmt_targets_probe(struct nmt_targets *targets, struct nmt_target *target, GError **error)
{
    nmt_returns_review(targets, target);
    return nmt_probes_update(target->probes, target->process, error);
}

bool nmt_targets_add(struct nmt_targets *targets, struct nmt_proc *proc, bool own_child,
                     GError **error)
{
    g_autoptr(GError) cause = NULL;

    check_right_to_continue(targets, proc->pid);
    if (!nmt_capture_add_process(targets->capture, proc->pid, own_child, error))
        return false;
    struct nmt_target *target = enlist(
        targets, nmt_process_new(targets->context, proc->pid, proc, nmt_clock_now()), own_child);
    if (!targets->context->is_system)
        targets->first_pid = proc->pid;
    if (own_child)
        return true;

    /* The hooks are live already, so what changes during the reading is replayed over it. */
    target->process->predates_trace = true;
    target->rss = target->read_rss = nmt_proc_resident(proc);
    if (!nmt_reconcile_begin(target->process, &cause) && cause->code != ESRCH &&
        cause->code != ENOENT) {
        nmt_process_warn(target->process, "%s", cause->message);
        return nmt_fail(error, cause->code, "process %d: %s", proc->pid, cause->message);
    }
    target->returns_are_unsafe = nmt_probes_need_return_probes(target->probes, target->process) &&
                                 nmt_capture_returns_are_unsafe(targets->capture, proc->pid);
    bool probed = nmt_targets_probe(targets, target, error);
    nmt_probes_note_gaps(target->probes, target->process, 0);
    return probed;
}

void nmt_targets_count_losses(const struct nmt_targets *targets, const struct nmt_target *target)
{
    target->process->lost_events =
        nmt_excess(nmt_capture_lost_events(targets->capture, target->pid), target->lost_before);
}

void nmt_targets_check_rss(struct nmt_targets *targets, struct nmt_target *target)
{
    const struct nmt_process *process = target->process;
    uint64_t rss = process->proc && !process->exited_at ? nmt_proc_resident(process->proc) : 0;

    if (rss && rss != target->rss) {
        target->rss = rss;
        nmt_targets_want_reading(targets, target);
    }
}

static void close_ledger(struct nmt_target *target, uint64_t now)
{
    struct nmt_process *process = target->process;
    uint64_t before = nmt_clock_thread_cpu();
    struct nmt_ledger *ledger = nmt_reconcile_ledger(process, now);

    nmt_journal_take_ledger(process->journal, process->account, ledger);
    nmt_ledger_free(ledger);
    target->needs_ledger = false;
    target->next_ledger = now + (nmt_clock_thread_cpu() - before) * LEDGER_PAUSE_FACTOR;
}

void nmt_targets_close_interval(struct nmt_targets *targets, struct nmt_target *target,
                                uint64_t now)
{
    struct nmt_process *process = target->process;
    const struct nmt_journal *journal = process->journal;

    if (target->needs_ledger && (now >= target->next_ledger || process->exited_at))
        close_ledger(target, now);
    nmt_targets_count_losses(targets, target);
    nmt_targets_check_rss(targets, target);
    nmt_journal_close_interval(process->journal, process->account, target->rss, now);
    target->needs_interval = target->needs_ledger;

    /* A system starts thousands that end within one interval; the history has those. */
    bool is_fleeting = targets->context->is_system && process->exited_at && !process->oom_killed &&
                       journal->timeline.intervals->len == 1;
    if (targets->context->options.hands_out_ticks && !is_fleeting)
        g_ptr_array_add(targets->intervals, nmt_freeze_interval(process, now));
}

static void delist(struct nmt_targets *targets, struct nmt_target *target)
{
    if (target->pid == targets->first_pid)
        targets->first_pid = 0;
    targets->lost_events += target->process->lost_events;
    targets->lost_stacks += target->process->lost_stacks;
    g_hash_table_remove(targets->by_pid, GINT_TO_POINTER(target->pid));
    targets->last_used = NULL;
    g_ptr_array_remove(targets->live, target);
}

void nmt_targets_drop(struct nmt_targets *targets, struct nmt_target *target)
{
    nmt_capture_drop_process(targets->capture, target->pid);
    delist(targets, target);
}

void nmt_targets_end(struct nmt_targets *targets, struct nmt_target *target, uint64_t time,
                     uint64_t peak_rss)
{
    if (!target->dormant || target->own_child) {
        nmt_probes_clear(target->probes);
        target->process->exited_at = time;
        nmt_targets_close_interval(targets, target, time);

        struct nmt_process_info *frozen = nmt_freeze_process(target->process, time);
        if (target->pid == targets->first_pid)
            targets->first_exited = frozen;
        else if (!nmt_exits_add(&targets->exits, frozen, peak_rss) && !targets->context->is_system)
            targets->context->forgotten++;
    }
    nmt_capture_remove_process(targets->capture, target->pid);
    delist(targets, target);
}

void nmt_targets_raise_alarm(struct nmt_targets *targets, pid_t pid, enum nmt_alarm_cause cause)
{
    struct nmt_alarm alarm = {pid, cause};

    if (targets->alarms.length < MAX_ALARMS)
        g_queue_push_tail(&targets->alarms, g_memdup2(&alarm, sizeof(alarm)));
}
