/* The functions of session/tracer.h that ask what a trace has found. */
#include "core/freeze.h"
#include "core/intervals.h"
#include "session/censuses.h"
#include "session/discovery.h"
#include "session/ledgers.h"
#include "session/pump.h"
#include "session/refresh.h"
#include "session/tracer.h"
#include "snapshot/system.h"

struct nmt_tracer_status nmt_tracer_status(struct nmt_tracer *tracer)
{
    struct nmt_tracer_status status = {.elapsed = nmt_clock_now() - tracer->context.started,
                                       .events = tracer->events,
                                       .censuses = tracer->censuses_taken,
                                       .processes = tracer->targets.live->len,
                                       .exited_kept = tracer->targets.exits.kept->len,
                                       .lost_events = tracer->targets.lost_events,
                                       .lost_stacks = tracer->targets.lost_stacks};

    for (guint i = 0; i < tracer->targets.live->len; i++) {
        const struct nmt_target *target = tracer->targets.live->pdata[i];
        const struct nmt_process *process = target->process;
        uint64_t blocks = nmt_blocks_count(process->account->blocks);
        uint64_t samples = (uint64_t)g_tree_nnodes(process->account->page_samples);

        nmt_targets_count_losses(&tracer->targets, target);
        status.live_bytes += process->account->total.malloc.bytes +
                             samples * NMT_FAULT_SAMPLE_PERIOD * NMT_PAGE_SIZE;
        status.live_is_measured |=
            process->allocators->len || nmt_context_measures(&tracer->context, NMT_FIGURE_TOUCHES);
        if (process->samples) {
            status.bursts += process->samples->tally.bursts;
            status.samples += process->samples->count;
        }
        status.lost_events += process->lost_events;
        status.lost_stacks += process->lost_stacks;
        status.blocks += blocks;
        status.most_blocks = MAX(status.most_blocks, blocks);
        status.stacks += process->resolver->stacks->all->len;
        status.most_stacks = MAX(status.most_stacks, process->resolver->stacks->all->len);
        status.page_samples += samples;
    }
    return status;
}

static void note_missing(struct nmt_tracer *tracer)
{
    if (nmt_capture_missed_hooks(tracer->live->capture)) {
        tracer->context.inexact = true;
        nmt_context_warn(&tracer->context, "the kernel skipped our hooks, for this or other "
                                           "processes; mappings may lack their call sites");
    }
    if (nmt_capture_untraced_children(tracer->live->capture))
        nmt_context_warn(&tracer->context, "processes are left out: %d are traced at once",
                         NMT_MAX_PROCESSES);
}

static struct nmt_process_info *find_exited(const struct nmt_targets *targets, pid_t pid)
{
    for (guint i = targets->exits.kept->len; i-- > 0;)
        if (((const struct nmt_process_info *)targets->exits.kept->pdata[i])->pid == (uint32_t)pid)
            return targets->exits.kept->pdata[i];
    return targets->first_exited && targets->first_exited->pid == (uint32_t)pid
               ? targets->first_exited
               : NULL;
}

bool nmt_tracer_knows(struct nmt_tracer *tracer, pid_t pid)
{
    nmt_pump_drain(tracer);
    if (tracer->context.is_system && !tracer->stopped_at)
        nmt_discovery_tend(tracer, nmt_clock_now());
    nmt_pump_settle(tracer);
    while (!nmt_targets_find(&tracer->targets, pid) && !find_exited(&tracer->targets, pid)) {
        if (!tracer->targets.exits_under_way)
            return false;
        nmt_pump_pause(tracer);
        nmt_pump_finish_exits(tracer);
        nmt_pump_resume(tracer);
    }
    return true;
}

static void add_live(struct nmt_tracer *tracer, struct nmt_snapshot *snapshot,
                     struct nmt_target *target, uint64_t now, unsigned parts)
{
    if (target->dormant && !target->own_child)
        return;
    nmt_targets_count_losses(&tracer->targets, target);
    /* Inferred sites cost no walk over blocks. */
    parts |= target->process->samples ? NMT_QUERY_SITES : 0;
    struct nmt_ledger *ledger = parts & (NMT_QUERY_RESIDENCY | NMT_QUERY_SITES)
                                    ? nmt_freeze_ledger(target->process, now)
                                    : nmt_intervals_ledger(target, now);
    unsigned frozen = (parts & NMT_QUERY_SITES ? NMT_FREEZE_SITES : 0) |
                      (parts & NMT_QUERY_TIMELINE ? NMT_FREEZE_TIMELINE : 0);
    g_ptr_array_add(snapshot->processes,
                    nmt_naming_finish(nmt_freeze_tables(target->process, ledger, now, frozen)));
}

static void add_exited(struct nmt_snapshot *snapshot, struct nmt_process_info *process)
{
    if (process)
        g_ptr_array_add(snapshot->processes, nmt_process_info_ref(process));
}

static void add_all(struct nmt_tracer *tracer, struct nmt_snapshot *snapshot, uint64_t now,
                    unsigned parts)
{
    const struct nmt_targets *targets = &tracer->targets;

    add_exited(snapshot, targets->first_exited);
    for (guint i = 0; i < targets->live->len; i++)
        add_live(tracer, snapshot, targets->live->pdata[i], now, parts);
    for (guint i = 0; i < targets->exits.kept->len; i++)
        add_exited(snapshot, targets->exits.kept->pdata[i]);
    nmt_exits_summarise(&targets->exits, snapshot);
    nmt_system_rank(snapshot);
}

struct nmt_snapshot *nmt_tracer_query(struct nmt_tracer *tracer, pid_t pid, unsigned parts)
{
    bool running = !tracer->stopped_at;

    if (parts & NMT_QUERY_CENSUS)
        nmt_censuses_take(tracer, pid, parts & NMT_QUERY_PEEK);
    if (running && parts & (NMT_QUERY_READING | NMT_QUERY_READING_IF_CHANGED))
        nmt_refresh_now(tracer, pid, tracer->context.is_system && !(parts & NMT_QUERY_READING));
    nmt_pump_settle(tracer);
    nmt_pump_pause(tracer);
    nmt_pump_finish_exits(tracer);
    note_missing(tracer);

    uint64_t now = running ? tracer->drain_until : tracer->stopped_at;
    struct nmt_snapshot *snapshot = nmt_freeze_begin(&tracer->context, now);
    struct nmt_target *target = nmt_targets_find(&tracer->targets, pid);
    snapshot->is_system &= !pid;
    if (!pid)
        add_all(tracer, snapshot, now, parts);
    else if (target)
        add_live(tracer, snapshot, target, now, parts);
    else
        add_exited(snapshot, find_exited(&tracer->targets, pid));
    nmt_ledgers_freeze(tracer, snapshot, pid, parts & NMT_QUERY_READING);
    if (parts & NMT_QUERY_CENSUS)
        nmt_censuses_forget(tracer);
    nmt_pump_resume(tracer);
    return snapshot;
}

struct nmt_snapshot *nmt_tracer_take_tick(struct nmt_tracer *tracer)
{
    return g_queue_pop_head(&tracer->ticks);
}

bool nmt_tracer_take_alarm(struct nmt_tracer *tracer, struct nmt_alarm *alarm)
{
    g_autofree struct nmt_alarm *oldest = g_queue_pop_head(&tracer->targets.alarms);

    if (oldest)
        *alarm = *oldest;
    return oldest;
}
