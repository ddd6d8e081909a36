#include "source/bpf/returns.h"

#include "core/runtimes.h"

static void give_up_return_probes(struct nmt_targets *targets, pid_t endangered)
{
    if (!nmt_prober_avoid_return_probes(targets->prober))
        return;
    for (guint i = 0; i < targets->live->len; i++) {
        struct nmt_target *target = targets->live->pdata[i];

        nmt_probes_replan(target->probes, target->process);
    }
    nmt_context_warn(targets->context,
                     "a return probe could kill process %d, which handles signals on a higher "
                     "stack or dispatches its own system calls, so returns are probed at their "
                     "instructions; each call costs several times as much",
                     endangered);
}

void nmt_returns_review(struct nmt_targets *targets, const struct nmt_target *target)
{
    if (target->returns_are_unsafe && !nmt_runtimes_call_c_on_thread_stack(target->process) &&
        nmt_probes_need_return_probes(target->probes, target->process))
        give_up_return_probes(targets, target->pid);
}

void nmt_returns_handle(struct nmt_targets *targets, struct nmt_target *target,
                        const struct nmt_event *event)
{
    bool is_imminent = event->address;

    if (target) {
        target->returns_are_unsafe = true;
        nmt_returns_review(targets, target);
    }
    if ((!target || is_imminent) && nmt_capture_holds(targets->capture).state->return_probes)
        give_up_return_probes(targets, (pid_t)event->pid);
}
