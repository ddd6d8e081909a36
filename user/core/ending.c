#include "core/ending.h"

#include "core/freeze.h"
#include "core/lookup.h"
#include "core/probing.h"

/* Its two jobs only compute, and have no deadline: without them there would be no report. */
struct ending {
    struct nmt_job job;
    struct nmt_targets *targets;
    struct nmt_process *process;
    uint64_t rss;
    uint64_t peak_rss;
    bool is_first;
    bool has_alarm;
    enum nmt_alarm_cause alarm;

    struct nmt_ledger *ledger;
    struct nmt_unnamed tables;
    struct nmt_unnamed interval; /* its `info` is NULL if the tables are not kept */
};

static void clear_unnamed(struct nmt_unnamed *unnamed)
{
    g_clear_pointer(&unnamed->info, nmt_process_info_unref);
    g_clear_pointer(&unnamed->frames, g_array_unref);
}

static void free_ending(struct nmt_job *job)
{
    struct ending *ending = (struct ending *)job;

    clear_unnamed(&ending->interval);
    clear_unnamed(&ending->tables);
    g_clear_pointer(&ending->ledger, nmt_ledger_free);
    nmt_process_free(ending->process);
    g_free(ending);
}

static void name_frames(struct nmt_job *job)
{
    struct ending *ending = (struct ending *)job;

    ending->tables = (struct nmt_unnamed){.info = nmt_naming_finish(ending->tables)};
    if (ending->interval.info)
        ending->interval = (struct nmt_unnamed){.info = nmt_naming_finish(ending->interval)};
}

static void file_tables(struct nmt_job *job)
{
    struct ending *ending = (struct ending *)job;
    struct nmt_targets *targets = ending->targets;
    struct nmt_process_info *tables = g_steal_pointer(&ending->tables.info);

    if (ending->interval.info)
        g_ptr_array_add(targets->intervals, g_steal_pointer(&ending->interval.info));
    if (ending->is_first)
        targets->first_exited = tables;
    else if (!nmt_exits_add(&targets->exits, tables, ending->peak_rss) &&
             !targets->context->is_system)
        targets->context->forgotten++;
    if (ending->has_alarm)
        nmt_targets_raise_alarm(targets, job->pid, ending->alarm);
    targets->exits_under_way--;
}

/* Blocks that it shares with its relatives do not change while it has them. */
static void close_ledger(struct nmt_job *job)
{
    struct ending *ending = (struct ending *)job;

    ending->ledger = nmt_freeze_ledger(ending->process, ending->process->exited_at);
}

/* This reads the resolver, which its relatives go on changing, so it cannot be on a worker. */
static void copy_tables(struct nmt_job *job)
{
    static const struct nmt_job_type type = {
        .queue = NMT_QUEUE_EXITS, .run = name_frames, .finish = file_tables, .free = free_ending};
    struct ending *done = (struct ending *)job;
    struct ending *ending = g_memdup2(done, sizeof(*done));
    struct nmt_process *process = g_steal_pointer(&done->process);
    struct nmt_ledger *ledger = g_steal_pointer(&done->ledger);
    const struct nmt_context *context = process->context;

    ending->job.type = &type;
    ending->ledger = NULL;
    nmt_journal_take_ledger(process->journal, process->account, ledger);
    nmt_journal_close_interval(process->journal, process->account, ending->rss, process->exited_at);
    /* A system starts thousands that end within one interval; the history has those. */
    bool is_fleeting = context->is_system && !process->oom_killed &&
                       process->journal->timeline.intervals->len == 1;
    if (context->options.hands_out_ticks && !is_fleeting)
        ending->interval = nmt_freeze_interval(process, process->exited_at);
    ending->tables = nmt_freeze_tables(process, ledger, process->exited_at,
                                       NMT_FREEZE_SITES | NMT_FREEZE_TIMELINE);
    nmt_targets_submit(ending->targets, &ending->job);
}

static struct nmt_process *release_pid(struct nmt_targets *targets, struct nmt_target *target,
                                       bool has_exited)
{
    nmt_lookup_cancel(target);
    nmt_probing_end(targets, target->pid);
    targets->source->untrack(targets->source, target->pid, has_exited);
    return nmt_targets_delist(targets, target);
}

void nmt_ending_begin(struct nmt_targets *targets, struct nmt_target *target, uint64_t time,
                      uint64_t peak_rss, const enum nmt_alarm_cause *alarm)
{
    static const struct nmt_job_type type = {
        .queue = NMT_QUEUE_EXITS, .run = close_ledger, .finish = copy_tables, .free = free_ending};
    struct ending ending = {.job = {.type = &type, .pid = target->pid, .caused_at = time},
                            .targets = targets,
                            .rss = target->rss,
                            .peak_rss = peak_rss,
                            .is_first = target->pid == targets->first_pid,
                            .has_alarm = alarm,
                            .alarm = alarm ? *alarm : NMT_ALARM_EXIT};

    if (target->dormant && !target->own_child) {
        nmt_process_free(release_pid(targets, target, true));
        return;
    }
    nmt_targets_count_losses(targets, target);
    ending.process = release_pid(targets, target, true);
    ending.process->exited_at = time;
    targets->exits_under_way++;
    nmt_targets_submit(targets, g_memdup2(&ending, sizeof(ending)));
}

void nmt_ending_drop(struct nmt_targets *targets, struct nmt_target *target)
{
    nmt_process_free(release_pid(targets, target, false));
}
