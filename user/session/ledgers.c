#include "session/ledgers.h"

#include "session/cgroup_watch.h"

#define TEND_INTERVAL (250 * NMT_MILLISECOND)
/* Events pile up meanwhile. */
#define PATIENCE (3 * NMT_SECOND)

/* The descriptors of a whole host are too many to keep reading. */
static bool is_of_whole_host(const struct nmt_tracer *tracer)
{
    return tracer->context.is_system && nmt_filter_is_empty(&tracer->context.options.filter);
}

static void name_processes(struct nmt_tracer *tracer)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (guint i = 0; i < tracer->targets.live->len; i++) {
        const struct nmt_target *target = tracer->targets.live->pdata[i];

        if (!target->dormant || target->own_child)
            g_array_append_val(pids, target->pid);
    }
    nmt_cgroup_watch_set_pids(tracer->cgroup_watch, pids);
}

void nmt_ledgers_start(struct nmt_tracer *tracer)
{
    tracer->cgroup_watch =
        nmt_cgroup_watch_start(tracer->context.options.filter.cgroups, !is_of_whole_host(tracer),
                               nmt_context_is_frugal(&tracer->context));
    name_processes(tracer);
}

void nmt_ledgers_tend(struct nmt_tracer *tracer, uint64_t now)
{
    if (now < tracer->next_ledger_tending)
        return;
    tracer->next_ledger_tending = now + TEND_INTERVAL;
    name_processes(tracer);
}

static bool has_first_process(const struct nmt_cgroup_info *cgroup,
                              const struct nmt_snapshot *snapshot)
{
    if (!snapshot->processes->len)
        return false;
    const char *path =
        ((const struct nmt_process_info *)snapshot->processes->pdata[0])->kernel.cgroup;

    return cgroup->path ? nmt_cgroup_is_within(path, cgroup->path) : !path;
}

void nmt_ledgers_freeze(struct nmt_tracer *tracer, struct nmt_snapshot *snapshot, pid_t pid,
                        bool is_fresh)
{
    if (is_fresh)
        name_processes(tracer);
    nmt_cgroup_watch_freeze(tracer->cgroup_watch, snapshot, is_fresh, PATIENCE);
    for (guint i = snapshot->cgroups->len; pid && i-- > 0;) {
        struct nmt_cgroup_info *cgroup =
            &g_array_index(snapshot->cgroups, struct nmt_cgroup_info, i);

        if (!has_first_process(cgroup, snapshot)) {
            nmt_schema_clear(&nmt_cgroup_schema, cgroup);
            g_array_remove_index(snapshot->cgroups, i);
        }
    }
}
