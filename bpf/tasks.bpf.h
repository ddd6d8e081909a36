/* The life of processes and threads: fork, exec and exit. */
#pragma once

#include "holds.bpf.h"
#include "paths.bpf.h"
#include "resident.bpf.h"

#define SIGNAL_GROUP_EXIT 0x4

static struct nmt_traced_process new_processes[2] = {{.dormant = 0}, {.dormant = 1}};

__noinline int add_heir(__u32 pid)
{
    bpf_map_update_elem(&heirs, &pid, &pid, BPF_ANY);
    return 0;
}

__noinline int forget_heir(__u32 pid)
{
    bpf_map_delete_elem(&heirs, &pid);
    return 0;
}

/* `parent` is 0 for a process that has a new program. */
__noinline int inherit_walker(__u32 pid, __u32 parent)
{
    const struct nmt_walker *walker = bpf_map_lookup_elem(&walkers, &parent);

    if (!walker) {
        bpf_map_delete_elem(&walkers, &pid);
        return 0;
    }
    bpf_map_update_elem(&walkers, &pid, walker, BPF_ANY);
    struct nmt_walker *copy = bpf_map_lookup_elem(&walkers, &pid);
    /* The child has no probes yet. */
    if (copy)
        copy->code_epoch = 0;
    return 0;
}

__noinline int add_child(__u32 pid, __u32 shares_memory)
{
    if (bpf_map_update_elem(&processes, &pid, &new_processes[shares_memory & 1], BPF_ANY)) {
        __sync_fetch_and_add(&untraced_children, 1);
        return 0;
    }
    renew_memo_root(pid);
    return 1;
}

/* What the command had unblocked when it last went on to block everything; otherwise 0. */
static __u64 unblocked_before;

/* glibc keeps two signals for itself, which only it can block. Since 2.41 it does so to fork. */
static __always_inline int libc_has_blocked_all(void)
{
    __u64 unblockable = 1UL << (SIGKILL - 1) | 1UL << (SIGSTOP - 1);

    return (bpf_get_current_task_btf()->blocked.sig[0] | unblockable) == ~0UL;
}

__noinline int note_signal_mask(__u64 old_mask_address)
{
    __u64 old_mask;

    if (process_id(bpf_get_current_task_btf()) != guard.own_child)
        return 0;
    unblocked_before = 0;
    if (libc_has_blocked_all() &&
        !bpf_probe_read_user(&old_mask, sizeof(old_mask), (const void *)old_mask_address))
        unblocked_before = ~old_mask;
    return 0;
}

/*
 * The child will stop before its first instruction. The parent stops too, so that its wait() cannot
 * find the child stopped; after vfork it sleeps anyway.
 */
__noinline int hold_at_fork(struct thread *parent)
{
    if (!parent || !holds_children)
        return 0;
    /* posix_spawn blocks everything too, but may leave its child a mask that keeps a SIGCONT. */
    __u64 unblocked = libc_has_blocked_all() && !(parent->event.flags & NMT_FLAG_SHARES_MEMORY)
                          ? unblocked_before
                          : 0;
    if (!may_hold(parent, unblocked) || !cannot_notice_held_child(unblocked))
        return 0;
    struct nmt_traced_process *child = find_process(parent->event.detail);

    if (parent->event.flags & NMT_FLAG_SHARES_MEMORY)
        parent->event.flags |= NMT_FLAG_HELD;
    else
        hold_for_event(parent);
    if (child && parent->event.flags & NMT_FLAG_HELD)
        child->held_fork = parent->event.time;
    return 0;
}

__noinline int hold_new_child(void)
{
    struct nmt_traced_process *process = find_process(process_id(bpf_get_current_task_btf()));

    if (!process || !process->held_fork)
        return 0;
    __u32 dormant = process->dormant;
    process->dormant = 0;
    struct thread *thread = traced_thread();
    process->dormant = dormant;
    if (thread) {
        begin_event(thread, NMT_EVENT_STARTED);
        thread->event.entered = process->held_fork;
        hold_for_event(thread);
        send_event(thread);
        /* Makes it ask again whether it is traced, which a dormant process is not. */
        thread->generation = 0;
    }
    process->held_fork = 0;
    return 0;
}

/* Nothing else runs in a child before it returns to user space. */
SEC("tp_btf/sys_exit")
int child_starts(__u64 *context)
{
    const struct pt_regs *regs = (const struct pt_regs *)context[0];
    __u64 number = syscall_number(regs);

    if (!context[1] && makes_a_task(number))
        hold_new_child();
    else if (!context[1] && number == NMT_SYS_RT_SIGPROCMASK)
        note_signal_mask(third_argument(regs));
    return 0;
}

SEC("tp_btf/sched_process_fork")
int task_forked(__u64 *context)
{
    struct task_struct *parent = (struct task_struct *)context[0];
    struct task_struct *child = (struct task_struct *)context[1];

    if (child->tgid == parent->tgid || !may_have_breakpoints(process_id(parent)))
        return 0;
    __u32 shares_memory = (__u64)BPF_CORE_READ(child, mm) == (__u64)BPF_CORE_READ(parent, mm);
    __u32 pid = process_id(child);
    struct thread *thread = follow ? traced_thread() : NULL;
    if (!thread || !add_child(pid, shares_memory)) {
        add_heir(pid);
        return 0;
    }
    inherit_walker(pid, thread->pid);
    begin_event(thread, NMT_EVENT_FORK);
    thread->event.detail = pid;
    thread->event.flags = shares_memory ? NMT_FLAG_SHARES_MEMORY : 0;
    hold_at_fork(thread);
    if (!send_event(thread)) {
        bpf_map_delete_elem(&processes, &thread->event.detail);
        add_heir(pid);
    }
    return 0;
}

/* Returns whether the process is traced from now on. */
__noinline int note_untraced_exec(__u32 pid)
{
    if (other_execs == NMT_OTHER_EXECS_IGNORED || !pid || pid == tracer_pid || stopped)
        return 0;
    if (other_execs == NMT_OTHER_EXECS_TRACED)
        return add_child(pid, 0);
    send_notice(NMT_EVENT_OTHER_EXEC, pid, 0);
    return 0;
}

__noinline int wake_process(__u32 pid)
{
    struct nmt_traced_process *process = find_process(pid);

    if (!process) {
        forget_heir(pid);
        return note_untraced_exec(pid);
    }
    process->dormant = process->has_high_signal_stack = 0;
    process->last_rss = 0;
    return 1;
}

SEC("tp_btf/sched_process_exec")
int task_execed(__u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();

    cancel_repairs(process_id(task));
    struct thread *thread = wake_process(process_id(task)) ? traced_thread() : NULL;
    if (!thread)
        return 0;
    inherit_walker(thread->pid, 0);
    renew_memo_root(thread->pid);
    thread->tid = thread->pid;
    thread->call.entered = thread->mapping.entered = thread->interrupted_mapping.entered = 0;
    send_file(thread, (__u64)BPF_CORE_READ(task, mm, exe_file));
    begin_event(thread, NMT_EVENT_EXEC);
    thread->event.address = task->mm->start_code;
    thread->event.size = task->mm->end_code - task->mm->start_code;
    /* The new tables start with this event, and must hear the thread's name again. */
    thread->named = 0;
    thread->event.detail = (int)context[1] != task->pid;
    if (BPF_CORE_READ_BITFIELD((struct linux_binprm *)context[2], secureexec))
        thread->event.flags |= NMT_FLAG_PRIVILEGED;
    hold_if_harmless(thread);
    send_event(thread);
    return 0;
}

/* Before Linux 6.16 the memory is gone by the time of the exit's tracepoint. */
__noinline int note_last_rss(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct nmt_traced_process *process = find_process(process_id(task));
    struct thread *thread = process && task->mm ? traced_thread() : NULL;

    if (thread) {
        measure_resident_exactly(thread);
        process->last_rss = thread->resident > 0 ? thread->resident * NMT_PAGE_SIZE : 0;
    }
    return 0;
}

SEC("tp_btf/sched_process_exit")
int task_exited(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct nmt_traced_process *process = find_process(process_id(task));
    int last = task->signal->live.counter == 0;

    if (last)
        cancel_repairs(process_id(task));
    if (last && !process)
        forget_heir(process_id(task));
    /* When all threads are going, the exit or exec that follows says it for them. */
    if (!process || (!last && (task->signal->flags & SIGNAL_GROUP_EXIT ||
                               BPF_CORE_READ(task, signal, group_exec_task))))
        return 0;
    if (last && !process->dormant)
        note_last_rss();
    if (last)
        process->dormant = 0;
    struct thread *thread = traced_thread();
    /* From here the pid may be given to another process. */
    if (last)
        process->exited = 1;
    if (!thread)
        return 0;
    begin_event(thread, last ? NMT_EVENT_EXIT : NMT_EVENT_THREAD_EXIT);
    thread->event.detail =
        task->signal->group_exit_code ? task->signal->group_exit_code : task->exit_code;
    thread->event.size = task->signal->maxrss * NMT_PAGE_SIZE;
    thread->event.old_size = process->last_rss;
    thread->event.flags = BPF_CORE_READ(task, signal, oom_mm) ? NMT_FLAG_OOM_KILLED : 0;
    send_event(thread);
    return 0;
}
