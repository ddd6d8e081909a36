#include "diagnose/fitness.h"

#include <inttypes.h>

#include "diagnose/review.h"

#define MOST_UNREAD_PERCENT 1
#define LEAST_LISTED_PERCENT 90

typedef char *objection(const struct nmt_snapshot *snapshot,
                        const struct nmt_process_info *process);

static char *object_to_any_use(const struct nmt_process_info *process)
{
    if (process->lost_events)
        return g_strdup_printf("%" PRIu64
                               " events were lost; trace again with a larger --ring-size",
                               process->lost_events);
    return process->oom_killed
               ? g_strdup("the OOM killer cut its run short; 'nmtrace explain FILE' says why")
               : NULL;
}

static bool holds_no_block(const struct nmt_process_info *process)
{
    return process->exact && !process->has_start && process->allocators->len &&
           !process->total.malloc.count;
}

static char *object_to_census(const struct nmt_snapshot *snapshot,
                              const struct nmt_process_info *process)
{
    const struct nmt_census_info *census = &process->census;
    size_t count;
    const struct nmt_heap_info *heaps = nmt_process_heaps(process, &count);

    if (!census->is_taken && process->exited && process != snapshot->processes->pdata[0])
        return g_strdup("it has no census, as no child gets one at its exit; trace it directly");
    if (!census->is_taken)
        return g_strdup("it has no census; trace with --heap, and let the program exit by itself");
    if (!census->count && !holds_no_block(process))
        return g_strdup("its census found no heap that can be read");
    for (size_t i = 0; i < count; i++)
        if (!nmt_heap_state_has_figures(heaps[i].state) ||
            nmt_percent(heaps[i].unread, MAX(census->bytes, 1)) > MOST_UNREAD_PERCENT)
            return g_strdup_printf("its census could not read all of %s's heap",
                                   heaps[i].allocator);
    if (census->traced_count &&
        nmt_percent(census->traced_listed, census->traced_count) < LEAST_LISTED_PERCENT)
        return g_strdup_printf("its census found only %" PRIu64 " of the %" PRIu64
                               " blocks that were traced",
                               census->traced_listed, census->traced_count);
    return NULL;
}

static char *object_to_lost(const struct nmt_snapshot *snapshot,
                            const struct nmt_process_info *process)
{
    char *reason = object_to_census(snapshot, process);

    return reason || process->census.knows_lost || holds_no_block(process)
               ? reason
               : g_strdup("its census could not tell which blocks are lost; 'nmtrace report' has "
                          "the warning");
}

static char *object_to_calls(const struct nmt_snapshot *snapshot,
                             const struct nmt_process_info *process)
{
    if (!nmt_snapshot_has(snapshot, NMT_FIGURE_BLOCKS))
        return g_strdup_printf("level %s does not see every allocation; trace at level detail",
                               nmt_snapshot_level_name(snapshot));
    if (!process->exact)
        return g_strdup("its trace is not exact; 'nmtrace report' has the warning");
    /* A runtime with a heap of its own gets it from mappings, which are followed. */
    if (!process->allocators->len && !process->total.malloc.allocations && !process->sections->len)
        return g_strdup("no malloc was found to trace");
    return NULL;
}

static uint64_t forgotten_processes(const struct nmt_snapshot *snapshot)
{
    uint64_t count = 0;

    for (guint i = 0; i < snapshot->exits->len; i++)
        count += g_array_index(snapshot->exits, struct nmt_exits_info, i).count;
    for (guint i = 0; count && i < snapshot->processes->len; i++)
        count -= ((const struct nmt_process_info *)snapshot->processes->pdata[i])->exited;
    return count;
}

static char *first_objection(const struct nmt_snapshot *snapshot, objection *object)
{
    if (!snapshot->processes->len)
        return g_strdup("it has no process");
    if (forgotten_processes(snapshot))
        return g_strdup("more processes exited than a snapshot keeps");
    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];
        g_autofree char *reason = object_to_any_use(process);

        if (!reason)
            reason = object(snapshot, process);
        if (reason && snapshot->processes->len > 1)
            return g_strdup_printf("for process %u (%s), %s", process->pid, process->comm, reason);
        if (reason)
            return g_steal_pointer(&reason);
    }
    return NULL;
}

char *nmt_unfit_for_lost(const struct nmt_snapshot *snapshot)
{
    return first_objection(snapshot, object_to_lost);
}

char *nmt_unfit_for_census(const struct nmt_snapshot *snapshot)
{
    return first_objection(snapshot, object_to_census);
}

char *nmt_unfit_for_calls(const struct nmt_snapshot *snapshot)
{
    return first_objection(snapshot, object_to_calls);
}
