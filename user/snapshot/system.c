#include "snapshot/system.h"

#include "base/arithmetic.h"

static int by_growth(const void *one, const void *other)
{
    const struct nmt_process_info *a = *(const struct nmt_process_info *const *)one;
    const struct nmt_process_info *b = *(const struct nmt_process_info *const *)other;

    if (a->grown != b->grown)
        return NMT_COMPARE(b->grown, a->grown);
    return a->exited != b->exited ? a->exited - b->exited
                                  : NMT_COMPARE(b->total.resident, a->total.resident);
}

static int by_beginning(const void *one, const void *other, G_GNUC_UNUSED void *data)
{
    return NMT_COMPARE((*(const struct nmt_process_info *const *)one)->began,
                       (*(const struct nmt_process_info *const *)other)->began);
}

void nmt_system_rank(struct nmt_snapshot *snapshot)
{
    GPtrArray *processes = snapshot->processes;

    /* The process that the user named stays first, also after an exec. */
    if (snapshot->is_system)
        g_ptr_array_sort(processes, by_growth);
    else if (processes->len)
        g_qsort_with_data(processes->pdata + 1, (int)processes->len - 1, sizeof(void *),
                          by_beginning, NULL);
}

static void add_process(struct nmt_cgroup_total *total, const struct nmt_process_info *process)
{
    total->processes++;
    total->rss += process->kernel.rss;
    total->pss += process->kernel.pss;
    total->swap += process->kernel.swap;
    total->grown += process->grown;
}

static int by_pss(const void *a, const void *b)
{
    return NMT_COMPARE(((const struct nmt_cgroup_total *)b)->pss,
                       ((const struct nmt_cgroup_total *)a)->pss);
}

GArray *nmt_system_cgroups(const struct nmt_snapshot *snapshot, struct nmt_cgroup_total *sum)
{
    GArray *totals = g_array_new(FALSE, TRUE, sizeof(struct nmt_cgroup_total));
    g_autoptr(GHashTable) refs = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree uint64_t *ages = g_new(uint64_t, snapshot->processes->len + 1);

    *sum = (struct nmt_cgroup_total){0};
    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];
        const char *key = process->kernel.cgroup ? process->kernel.cgroup : "";
        guint ref = GPOINTER_TO_UINT(g_hash_table_lookup(refs, key));

        if (process->exited)
            continue;
        if (!ref) {
            ref = g_array_set_size(totals, totals->len + 1)->len;
            ages[ref - 1] = UINT64_MAX;
            g_hash_table_insert(refs, (void *)key, GUINT_TO_POINTER(ref));
        }
        struct nmt_cgroup_total *total = &g_array_index(totals, struct nmt_cgroup_total, ref - 1);
        if (process->kernel.age <= ages[ref - 1]) {
            ages[ref - 1] = process->kernel.age;
            total->path = process->kernel.cgroup;
            total->usage = process->kernel.cgroup_usage;
            total->limit = process->kernel.cgroup_limit;
        }
        add_process(total, process);
        add_process(sum, process);
    }
    for (guint i = 0; i < snapshot->cgroups->len; i++) {
        const struct nmt_cgroup_info *cgroup = nmt_cgroup_at(snapshot->cgroups, i);
        struct nmt_cgroup_total total = {
            .path = cgroup->path, .usage = cgroup->usage, .limit = cgroup->limit};

        if (!g_hash_table_contains(refs, cgroup->path ? cgroup->path : ""))
            g_array_append_val(totals, total);
    }
    g_array_sort(totals, by_pss);
    return totals;
}
