

#include "core/freeze.h"
#include "session/state.h"
#include "snapshot/system.h"

/* Work on fewer blocks than this is over long before the ring can fill. */
#define BLOCKS_WORTH_SPOOLING 20000

struct nmt_tracer_status nmt_tracer_status(struct nmt_tracer *tracer)
{
    struct nmt_tracer_status status = {.elapsed = nmt_clock_now() - tracer->context.started,
                                       .events = tracer->events,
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
    if (nmt_capture_missed_hooks(tracer->capture)) {
        tracer->context.inexact = true;
        nmt_context_warn(&tracer->context, "the kernel skipped our hooks, for this or other "
                                           "processes; mappings may lack their call sites");
    }
    if (nmt_capture_untraced_children(tracer->capture))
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
    nmt_tracer_drain(tracer);
    if (tracer->context.is_system)
        nmt_census_tend(tracer, nmt_clock_now());
    return nmt_targets_find(&tracer->targets, pid) || find_exited(&tracer->targets, pid);
}

static void add_live(struct nmt_tracer *tracer, struct nmt_snapshot *snapshot,
                     const struct nmt_target *target, uint64_t now, unsigned parts)
{
    if (target->dormant && !target->own_child)
        return;
    nmt_targets_count_losses(&tracer->targets, target);
    g_ptr_array_add(snapshot->processes,
                    nmt_freeze_parts(target->process, now,
                                     (parts & NMT_QUERY_SITES ? NMT_FREEZE_SITES : 0) |
                                         (parts & NMT_QUERY_TIMELINE ? NMT_FREEZE_TIMELINE : 0)));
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

    if (running && parts & (NMT_QUERY_READING | NMT_QUERY_READING_IF_CHANGED))
        nmt_refresh_now(tracer, pid, tracer->context.is_system && !(parts & NMT_QUERY_READING));
    nmt_tracer_drain(tracer);
    note_missing(tracer);

    uint64_t now = running ? tracer->drain_until : tracer->stopped_at;
    struct nmt_snapshot *snapshot = nmt_freeze_begin(&tracer->context, now);
    const struct nmt_target *target = nmt_targets_find(&tracer->targets, pid);
    nmt_ring_spool_begin(nmt_capture_ring(tracer->capture));
    snapshot->is_system &= !pid;
    if (!pid)
        add_all(tracer, snapshot, now, parts);
    else if (target)
        add_live(tracer, snapshot, target, now, parts);
    else
        add_exited(snapshot, find_exited(&tracer->targets, pid));
    nmt_ring_spool_end(nmt_capture_ring(tracer->capture));
    return snapshot;
}

bool nmt_query_is_long(void *tracer, pid_t pid)
{
    const struct nmt_target *target =
        nmt_targets_find(&((struct nmt_tracer *)tracer)->targets, pid);

    return target && nmt_blocks_count(target->process->account->blocks) > BLOCKS_WORTH_SPOOLING;
}

static void close_interval(struct nmt_tracer *tracer, struct nmt_target *target, uint64_t now)
{
    bool is_long = nmt_query_is_long(tracer, target->pid);

    if (is_long)
        nmt_ring_spool_begin(nmt_capture_ring(tracer->capture));
    nmt_targets_close_interval(&tracer->targets, target, now);
    if (is_long)
        nmt_ring_spool_end(nmt_capture_ring(tracer->capture));
}

void nmt_query_tick(struct nmt_tracer *tracer, uint64_t now)
{
    struct nmt_targets *targets = &tracer->targets;

    for (guint i = 0; i < targets->live->len; i++) {
        struct nmt_target *target = targets->live->pdata[i];

        if (target->dormant || (tracer->context.is_system && !target->needs_interval))
            nmt_journal_skip(target->process->journal, now);
        else
            close_interval(tracer, target, now);
    }
    if (!tracer->context.options.hands_out_ticks)
        return;

    struct nmt_snapshot *tick = nmt_freeze_begin(&tracer->context, now);
    GPtrArray *empty = tick->processes;
    tick->processes = targets->intervals;
    targets->intervals = empty;
    g_queue_push_tail(&tracer->ticks, tick);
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
