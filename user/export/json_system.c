#include "export/json_system.h"

#include "export/json_cgroup.h"
#include "snapshot/system.h"

static json_t *sums(const struct nmt_cgroup_total *total)
{
    return json_pack("{sI sI sI sI sI}", "processes", total->processes, "rss", total->rss, "pss",
                     total->pss, "swap", total->swap, "grown", total->grown);
}

json_t *nmt_json_system(const struct nmt_snapshot *snapshot)
{
    struct nmt_cgroup_total sum;
    g_autoptr(GArray) totals = nmt_system_cgroups(snapshot, &sum);
    json_t *cgroups = json_array();
    json_t *exited = json_array();

    for (guint i = 0; i < totals->len; i++) {
        const struct nmt_cgroup_total *total = &g_array_index(totals, struct nmt_cgroup_total, i);
        json_t *object =
            json_pack("{ss? so? so?}", "path", total->path, "usage",
                      total->path ? json_integer((json_int_t)total->usage) : NULL, "limit",
                      total->limit ? json_integer((json_int_t)total->limit) : NULL);

        json_object_update_new(object, sums(total));
        json_object_update_new(
            object, nmt_json_cgroup(total->path, nmt_cgroup_find(snapshot->cgroups, total->path)));
        json_array_append_new(cgroups, object);
    }
    for (guint i = 0; i < snapshot->exits->len; i++) {
        const struct nmt_exits_info *row =
            &g_array_index(snapshot->exits, struct nmt_exits_info, i);

        json_array_append_new(exited, json_pack("{ss sI sI sI sI sI}", "comm", row->comm, "count",
                                                row->count, "oom_kills", row->oom_kills, "peak_rss",
                                                row->peak_rss, "allocations", row->allocations,
                                                "allocated_bytes", row->allocated_bytes));
    }
    return json_pack("{so? so so}", "system", snapshot->is_system ? sums(&sum) : NULL, "cgroups",
                     cgroups, "exited", exited);
}
