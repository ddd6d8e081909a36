#include "source/bpf/burst_probes.h"

#include <string.h>

#include "source/bpf/uprobes.h"

void nmt_burst_probes_init(struct nmt_burst_probes *probes)
{
    *probes = (struct nmt_burst_probes){
        g_ptr_array_new(), g_ptr_array_new_with_free_func((GDestroyNotify)nmt_image_unref),
        g_ptr_array_new_with_free_func((GDestroyNotify)nmt_uprobes_remove)};
}

void nmt_burst_probes_clear(struct nmt_burst_probes *probes)
{
    g_ptr_array_unref(probes->uprobes);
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

bool nmt_burst_probes_place(struct nmt_burst_probes *probes, struct nmt_uprobe_programs programs,
                            const struct nmt_proc *proc, const volatile uint8_t *was_hit,
                            GError **error)
{
    struct nmt_probe_scope scope = {proc->pid, nmt_proc_live_thread(proc, 0)};

    for (guint i = 0; i < probes->plans->len; i++) {
        const GArray *all = ((const struct nmt_plan *)probes->plans->pdata[i])->probes;
        const struct nmt_image *image = probes->images->pdata[i];
        g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(struct nmt_probe));

        for (guint k = 0; k < all->len; k++)
            if (!was_hit || was_hit[g_array_index(all, struct nmt_probe, k).cookie.mark])
                g_array_append_val(chosen, g_array_index(all, struct nmt_probe, k));
        if (!chosen->len)
            continue;
        struct nmt_uprobes *uprobes =
            nmt_uprobes_attach(programs, image->file->fd, chosen, scope, error);
        if (!uprobes) {
            g_prefix_error(error, "%s: ", image->name);
            nmt_burst_probes_remove(probes);
            return false;
        }
        g_ptr_array_add(probes->uprobes, uprobes);
    }
    return true;
}

void nmt_burst_probes_remove(struct nmt_burst_probes *probes)
{
    g_ptr_array_set_size(probes->uprobes, 0);
}
