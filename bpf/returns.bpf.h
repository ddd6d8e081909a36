/*
 * Noticing that a process could die of a return probe.
 *
 * When a probed function is entered, the kernel takes every pending return at a lower stack address
 * for abandoned, and kills the process if one then happens. A handler on a higher alternate stack
 * brings that about. A return probe also makes a system call, which syscall user dispatch turns
 * into SIGSYS.
 *
 * The tracer hears of both when they are set up, and changes its probes. Only a process that gets
 * there first is stopped.
 */
#pragma once

#include "holds.bpf.h"

#define SIGNAL_COUNT 64
#define SA_ONSTACK 0x08000000
#define SYSCALL_WORK_USER_DISPATCH (1 << 5)
/* ILL, TRAP, ABRT, BUS, FPE, SEGV and SYS. Every Rust program has a crash handler for these. */
#define FAULT_SIGNALS 0x400004f8ULL

static __always_inline int has_high_signal_stack(struct task_struct *task)
{
    return task->sas_ss_size &&
           task->sas_ss_sp > ((const struct pt_regs *)bpf_task_pt_regs(task))->sp;
}

static __always_inline int dispatches_syscalls(const struct task_struct *task)
{
    return task->thread_info.syscall_work & SYSCALL_WORK_USER_DISPATCH;
}

__noinline int runs_on_signal_stack(__u64 address)
{
    struct k_sigaction *action = (struct k_sigaction *)address;

    return BPF_CORE_READ(action, sa.sa_flags) & SA_ONSTACK &&
           (__u64)BPF_CORE_READ(action, sa.sa_handler) > SIG_IGN;
}

__noinline int has_handler_on_signal_stack(__u64 task)
{
    __u64 action = (__u64)BPF_CORE_READ((struct task_struct *)task, sighand) +
                   bpf_core_field_offset(struct sighand_struct, action);

#pragma clang loop unroll(disable)
    for (int i = 0; i < SIGNAL_COUNT; i++, action += bpf_core_type_size(struct k_sigaction))
        if (!(FAULT_SIGNALS >> i & 1) && runs_on_signal_stack(action))
            return 1;
    return 0;
}

/* The stack may be one thread's, and the handler installed later by another. */
__noinline int note_signal_stack(__u32 pid, __u32 is_high)
{
    struct nmt_traced_process *process = find_process(pid);

    if (process && is_high)
        process->has_high_signal_stack = 1;
    return is_high || (process && process->has_high_signal_stack);
}

static __always_inline int return_probes_could_kill(struct task_struct *task)
{
    return dispatches_syscalls(task) ||
           (note_signal_stack(process_id(task), has_high_signal_stack(task)) &&
            has_handler_on_signal_stack((__u64)BPF_CORE_READ(task, group_leader)));
}

__noinline int hold_until_returns_are_safe(__u32 pid)
{
    if (guard.return_probes)
        hold_thread(bpf_ktime_get_ns(), NMT_HOLD_RETURNS, NULL);
    return send_notice(NMT_EVENT_RETURNS_UNSAFE, pid, 1);
}

/* After sigaction, sigaltstack or prctl. */
__noinline int review_return_probes(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = process_id(task);

    /* The child of a vfork only resets its handlers, on its way to an exec. */
    if (!may_have_breakpoints(pid) || BPF_CORE_READ(task, vfork_done) ||
        !return_probes_could_kill(task))
        return 0;
    return dispatches_syscalls(task) ? hold_until_returns_are_safe(pid)
                                     : send_notice(NMT_EVENT_RETURNS_UNSAFE, pid, 0);
}

/* As a signal's handler is about to run. */
__noinline int review_delivery(__u64 action)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (!guard.return_probes || !has_high_signal_stack(task) ||
        !BPF_CORE_READ(task, utask, return_instances) || !runs_on_signal_stack(action))
        return 0;
    __u32 pid = process_id(task);
    return may_have_breakpoints(pid) && hold_until_returns_are_safe(pid);
}

/* Run over the threads of a process before it is probed. Any output means that they are unsafe. */
SEC("iter/task")
int survey_thread(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    char unsafe = 1;

    if (task && return_probes_could_kill(task))
        bpf_seq_write(context->meta->seq, &unsafe, sizeof(unsafe));
    return 0;
}
