/* The registers of a process's threads, for a census. It neither stops nor probes them. */
#include "machine.bpf.h"

#include "thread_state.h"

/* Not on the stack, which must stay small. An object is loaded for each census. */
static struct nmt_thread_state state;

SEC("iter/task")
int list_thread(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;

    if (!task || !task->mm)
        return 0;
    const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
    bpf_probe_read_kernel(state.registers, sizeof(state.registers), regs);
    bpf_probe_read_kernel(state.name, sizeof(state.name), task->comm);
    state.stack_pointer = stack_pointer(regs);
    state.thread_pointer = task->thread.fsbase;
    state.is_running = !task->__state;
    bpf_seq_write(context->meta->seq, &state, sizeof(state));
    return 0;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
