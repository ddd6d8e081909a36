#include "source/bpf/returns.h"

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

/* A goroutine's stack can lie below the signal stack, but Go calls C on the thread's own. */
static bool is_go(const struct nmt_process *process)
{
    for (guint i = 0; i < process->code->len; i++) {
        const struct nmt_image *image =
            g_array_index(process->code, struct nmt_code_range, i).module->image;

        if (image && image->is_go)
            return true;
    }
    return false;
}

void nmt_returns_review(struct nmt_targets *targets, const struct nmt_target *target)
{
    if (target->returns_are_unsafe && !is_go(target->process) &&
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
