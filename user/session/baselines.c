#include "session/baselines.h"

#define MAX_BASELINES 64

struct baseline {
    pid_t pid;
    struct nmt_snapshot *snapshot;
};

static void free_baseline(void *data)
{
    nmt_snapshot_free(((struct baseline *)data)->snapshot);
    g_free(data);
}

void nmt_baselines_clear(struct nmt_baselines *baselines)
{
    g_queue_clear_full(&baselines->taken, free_baseline);
}

void nmt_baselines_add(struct nmt_baselines *baselines, pid_t pid, struct nmt_snapshot *snapshot)
{
    struct baseline baseline = {pid, nmt_snapshot_ref(snapshot)};

    for (GList *link = baselines->taken.head, *next; link; link = next) {
        next = link->next;
        if (!pid || ((struct baseline *)link->data)->pid == pid) {
            free_baseline(link->data);
            g_queue_delete_link(&baselines->taken, link);
        }
    }
    if (baselines->taken.length == MAX_BASELINES)
        free_baseline(g_queue_pop_head(&baselines->taken));
    g_queue_push_tail(&baselines->taken, g_memdup2(&baseline, sizeof(baseline)));
}

struct nmt_snapshot *nmt_baselines_find(const struct nmt_baselines *baselines, pid_t pid)
{
    for (const GList *link = baselines->taken.tail; link; link = link->prev) {
        const struct baseline *baseline = link->data;

        if (!baseline->pid || baseline->pid == pid)
            return nmt_snapshot_ref(baseline->snapshot);
    }
    return NULL;
}

/* One that was alive then may have called exec since, which begins new tables. */
static bool is_same_process(const struct nmt_process_info *then, const struct nmt_snapshot *now)
{
    return !then->exited ||
           (now->processes->len &&
            ((const struct nmt_process_info *)now->processes->pdata[0])->began == then->began);
}

struct nmt_snapshot *nmt_baseline_narrow(const struct nmt_snapshot *baseline, pid_t pid,
                                         const struct nmt_snapshot *now)
{
    struct nmt_snapshot *part = nmt_snapshot_narrow(baseline, pid);

    part->is_system = now->is_system;
    for (guint i = part->processes->len; pid && i-- > 0;)
        if (!is_same_process(part->processes->pdata[i], now))
            g_ptr_array_remove_index(part->processes, i);
    return part;
}
