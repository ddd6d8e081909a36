/* Calling the runtimes that a process has loaded. */
#pragma once

#include "core/process.h"
#include "core/runtime.h"

/* Calls `hook` of each runtime in the process that has it, with the process and the arguments. */
#define NMT_RUNTIMES_CALL(process, hook, ...)                                                      \
    for (guint at = 0; at < (process)->runtimes->len; at++)                                        \
        if (nmt_runtime_at(process, at)->hook)                                                     \
    nmt_runtime_at(process, at)->hook(process, __VA_ARGS__)

static inline const struct nmt_runtime *nmt_runtime_at(const struct nmt_process *process,
                                                       guint index)
{
    return g_array_index(process->runtimes, struct nmt_loaded_runtime, index).runtime;
}

/* NULL if the process has not loaded that runtime. */
void *nmt_runtime_state(const struct nmt_process *process, const struct nmt_runtime *runtime);

void nmt_runtimes_prepare(struct nmt_image *image);
void nmt_runtimes_detect(struct nmt_process *process, const struct nmt_module *module);

uint32_t nmt_runtimes_place_mapping(struct nmt_process *process, const struct nmt_event *event,
                                    uint32_t site);
bool nmt_runtimes_own_site(const struct nmt_process *process, uint32_t site);
bool nmt_runtimes_commit_stacks(const struct nmt_process *process);
bool nmt_runtimes_call_c_on_thread_stack(const struct nmt_process *process);
