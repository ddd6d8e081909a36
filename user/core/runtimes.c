#include "core/runtimes.h"

static struct nmt_loaded_runtime *loaded_at(const struct nmt_process *process, guint index)
{
    return &g_array_index(process->runtimes, struct nmt_loaded_runtime, index);
}

void *nmt_runtime_state(const struct nmt_process *process, const struct nmt_runtime *runtime)
{
    for (guint i = 0; i < process->runtimes->len; i++)
        if (loaded_at(process, i)->runtime == runtime)
            return loaded_at(process, i)->state;
    return NULL;
}

void nmt_runtimes_prepare(struct nmt_image *image)
{
    for (const struct nmt_runtime *const *next = nmt_runtimes; *next; next++)
        if ((*next)->prepare)
            (*next)->prepare(image);
}

void nmt_runtimes_detect(struct nmt_process *process, const struct nmt_module *module)
{
    for (const struct nmt_runtime *const *next = nmt_runtimes; *next; next++) {
        struct nmt_loaded_runtime loaded = {
            *next, nmt_runtime_state(process, *next) ? NULL : (*next)->detect(process, module)};

        if (loaded.state)
            g_array_append_val(process->runtimes, loaded);
    }
}

uint32_t nmt_runtimes_place_mapping(struct nmt_process *process, const struct nmt_event *event,
                                    uint32_t site)
{
    for (guint i = 0; i < process->runtimes->len; i++)
        if (nmt_runtime_at(process, i)->place_mapping)
            site = nmt_runtime_at(process, i)->place_mapping(process, event, site);
    return site;
}

bool nmt_runtimes_own_site(const struct nmt_process *process, uint32_t site)
{
    for (guint i = 0; i < process->runtimes->len; i++)
        if (nmt_runtime_at(process, i)->owns_site &&
            nmt_runtime_at(process, i)->owns_site(process, site))
            return true;
    return false;
}

bool nmt_runtimes_commit_stacks(const struct nmt_process *process)
{
    for (guint i = 0; i < process->runtimes->len; i++)
        if (nmt_runtime_at(process, i)->commits_stacks)
            return true;
    return false;
}

bool nmt_runtimes_call_c_on_thread_stack(const struct nmt_process *process)
{
    for (guint i = 0; i < process->runtimes->len; i++)
        if (nmt_runtime_at(process, i)->calls_c_on_thread_stack)
            return true;
    return false;
}
