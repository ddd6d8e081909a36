#include "core/targets.h"

#define MAX_EXITED_CHILDREN 1000
#define MAX_EXITED_IN_SYSTEM 256
#define MAX_ALARMS 16

static void free_target(void *data)
{
    struct nmt_target *target = data;

    nmt_reading_free(target->fresh_reading);
    g_array_unref(target->placed);
    nmt_process_free(target->process);
    g_free(target);
}

void nmt_targets_init(struct nmt_targets *targets, struct nmt_context *context,
                      struct nmt_source *source, struct nmt_scheduler *scheduler)
{
    *targets = (struct nmt_targets){
        .context = context,
        .source = source,
        .scheduler = scheduler,
        .live = g_ptr_array_new_with_free_func(free_target),
        .by_pid = g_hash_table_new(NULL, NULL),
        .intervals = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_process_info_unref),
        .untraced_execs = g_array_new(FALSE, FALSE, sizeof(pid_t))};
    nmt_exits_init(&targets->exits,
                   context->is_system ? MAX_EXITED_IN_SYSTEM : MAX_EXITED_CHILDREN);
}

void nmt_targets_clear(struct nmt_targets *targets)
{
    nmt_backlog_clear(&targets->backlog);
    g_clear_pointer(&targets->by_pid, g_hash_table_unref);
    g_clear_pointer(&targets->live, g_ptr_array_unref);
    g_clear_pointer(&targets->first_exited, nmt_process_info_unref);
    g_clear_error(&targets->first_error);
    g_clear_pointer(&targets->intervals, g_ptr_array_unref);
    g_clear_pointer(&targets->untraced_execs, g_array_unref);
    g_queue_clear_full(&targets->alarms, g_free);
    nmt_exits_clear(&targets->exits);
}

struct nmt_target *nmt_targets_enlist(struct nmt_targets *targets, struct nmt_process *process)
{
    struct nmt_target *target = g_new(struct nmt_target, 1);

    *target = (struct nmt_target){.pid = process->pid,
                                  .process = process,
                                  .needs_ledger = true,
                                  .needs_interval = true,
                                  .placed = nmt_placed_probes_new()};
    g_ptr_array_add(targets->live, target);
    g_hash_table_insert(targets->by_pid, GINT_TO_POINTER(target->pid), target);
    return target;
}

struct nmt_process *nmt_targets_delist(struct nmt_targets *targets, struct nmt_target *target)
{
    struct nmt_process *process = g_steal_pointer(&target->process);

    if (target->pid == targets->first_pid)
        targets->first_pid = 0;
    targets->lost_events += process->lost_events;
    targets->lost_stacks += process->lost_stacks;
    g_hash_table_remove(targets->by_pid, GINT_TO_POINTER(target->pid));
    targets->last_used = NULL;
    g_ptr_array_remove(targets->live, target);
    return process;
}

void nmt_targets_count_losses(const struct nmt_targets *targets, const struct nmt_target *target)
{
    target->process->lost_events =
        target->lost_in_backlog +
        nmt_excess(targets->source->lost_events(targets->source, target->pid), target->lost_before);
}

void nmt_targets_check_rss(struct nmt_targets *targets, struct nmt_target *target)
{
    const struct nmt_handle *handle = target->process->handle;
    uint64_t rss = handle->type->resident(handle);

    if (rss && rss != target->rss) {
        target->rss = rss;
        nmt_targets_want_reading(targets, target);
    }
}

void nmt_targets_raise_alarm(struct nmt_targets *targets, pid_t pid, enum nmt_alarm_cause cause)
{
    struct nmt_alarm alarm = {pid, cause};

    if (targets->alarms.length < MAX_ALARMS)
        g_queue_push_tail(&targets->alarms, g_memdup2(&alarm, sizeof(alarm)));
}
