#include "source/bpf/burst_probes.h"

#include <string.h>

#include "source/bpf/uprobes.h"

/* Probes that go in and out together. */
struct batch {
    const struct nmt_plan *plan;
    uint16_t mark; /* of their one function; 0 if they are of several */
    struct nmt_uprobes *uprobes;
};

static void remove_batch(void *batch)
{
    nmt_uprobes_remove(((struct batch *)batch)->uprobes);
    g_free(batch);
}

void nmt_burst_probes_init(struct nmt_burst_probes *probes)
{
    *probes = (struct nmt_burst_probes){
        g_ptr_array_new(), g_ptr_array_new_with_free_func((GDestroyNotify)nmt_image_unref),
        g_ptr_array_new_with_free_func(remove_batch)};
}

void nmt_burst_probes_clear(struct nmt_burst_probes *probes)
{
    g_ptr_array_unref(probes->batches);
    g_ptr_array_unref(probes->images);
    g_ptr_array_unref(probes->plans);
}

bool nmt_burst_probes_plan(struct nmt_burst_probes *probes, const GPtrArray *images,
                           const struct nmt_plan_options *options)
{
    struct nmt_burst_probes fresh;
    bool is_same = true;

    nmt_burst_probes_init(&fresh);
    for (guint i = 0; images && i < images->len; i++) {
        const struct nmt_plan *plan = nmt_plan_of(images->pdata[i], options);

        if (!plan->probes->len)
            continue;
        is_same &= g_ptr_array_find(probes->plans, plan, NULL);
        g_ptr_array_add(fresh.plans, (void *)plan);
        g_ptr_array_add(fresh.images, nmt_image_ref(images->pdata[i]));
    }
    is_same &= fresh.plans->len == probes->plans->len;
    nmt_burst_probes_clear(is_same ? &fresh : probes);
    if (!is_same)
        *probes = fresh;
    return !is_same;
}

bool nmt_burst_probes_need_return_probes(const struct nmt_burst_probes *probes)
{
    for (guint i = 0; i < probes->plans->len; i++)
        if (((const struct nmt_plan *)probes->plans->pdata[i])->has_return_probes)
            return true;
    return false;
}

static bool is_in(const struct nmt_burst_probes *probes, const struct nmt_plan *plan, uint16_t mark)
{
    for (guint i = 0; i < probes->batches->len; i++) {
        const struct batch *batch = probes->batches->pdata[i];

        if (batch->plan == plan && batch->mark == mark)
            return true;
    }
    return false;
}

/* With `mark` 0, those of every function that was hit, or of all. */
static GArray *choose(const struct nmt_plan *plan, uint16_t mark, const volatile uint8_t *was_hit)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(struct nmt_probe));

    for (guint i = 0; i < plan->probes->len; i++) {
        const struct nmt_probe *probe = &g_array_index(plan->probes, struct nmt_probe, i);

        if (mark ? probe->cookie.mark == mark : !was_hit || was_hit[probe->cookie.mark])
            g_array_append_vals(chosen, probe, 1);
    }
    return chosen;
}

bool nmt_burst_probes_place(struct nmt_burst_probes *probes, struct nmt_uprobe_programs programs,
                            const struct nmt_proc *proc, const volatile uint8_t *was_hit,
                            GError **error)
{
    struct nmt_probe_scope scope = {proc->pid, nmt_proc_live_thread(proc, 0)};
    bool is_singly = !programs.multi[0] || scope.thread != scope.pid;

    for (guint i = 0; i < probes->plans->len; i++) {
        const struct nmt_plan *plan = probes->plans->pdata[i];
        const struct nmt_image *image = probes->images->pdata[i];

        for (guint k = 0; k < (is_singly ? plan->probes->len : 1); k++) {
            struct batch batch = {
                plan, is_singly ? g_array_index(plan->probes, struct nmt_probe, k).cookie.mark : 0,
                NULL};
            g_autoptr(GArray) chosen = choose(plan, batch.mark, was_hit);

            if (!chosen->len || is_in(probes, plan, batch.mark))
                continue;
            batch.uprobes = nmt_uprobes_attach(programs, image->file->fd, chosen, scope, error);
            if (!batch.uprobes) {
                g_prefix_error(error, "%s: ", image->name);
                nmt_burst_probes_remove(probes, NULL);
                return false;
            }
            g_ptr_array_add(probes->batches, g_memdup2(&batch, sizeof(batch)));
        }
    }
    return true;
}

void nmt_burst_probes_remove(struct nmt_burst_probes *probes, const volatile uint8_t *was_hit)
{
    for (guint i = probes->batches->len; i-- > 0;) {
        const struct batch *batch = probes->batches->pdata[i];

        if (!was_hit || !batch->mark || was_hit[batch->mark])
            g_ptr_array_remove_index(probes->batches, i);
    }
}
