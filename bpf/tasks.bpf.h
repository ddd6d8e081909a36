/* The life of processes and threads: fork, exec and exit. */
#pragma once

#include "paths.bpf.h"

#define SIGNAL_GROUP_EXIT 0x4

__noinline int add_child(__u32 pid, __u32 shares_memory)
{
    struct nmt_traced_process child = {.dormant = shares_memory};

    if (bpf_map_update_elem(&processes, &pid, &child, BPF_ANY)) {
        __sync_fetch_and_add(&untraced_children, 1);
        return 0;
    }
    renew_memo_root(pid);
    return 1;
}

SEC("tp_btf/sched_process_fork")
int task_forked(__u64 *context)
{
    struct task_struct *parent = (struct task_struct *)context[0];
    struct task_struct *child = (struct task_struct *)context[1];

    if (!follow || child->tgid == parent->tgid)
        return 0;
    __u32 shares_memory = (__u64)BPF_CORE_READ(child, mm) == (__u64)BPF_CORE_READ(parent, mm);
    __u32 pid = process_id(child);
    struct thread *thread = traced_thread();
    if (!thread || !add_child(pid, shares_memory))
        return 0;
    begin_event(thread, NMT_EVENT_FORK);
    thread->event.detail = pid;
    thread->event.flags = shares_memory ? NMT_FLAG_SHARES_MEMORY : 0;
    if (!send_event(thread))
        bpf_map_delete_elem(&processes, &thread->event.detail);
    return 0;
}

/* Returns whether the process is traced from now on. */
__noinline int meet_stranger(__u32 pid)
{
    if (strangers == NMT_STRANGERS_IGNORED || !pid || pid == tracer_pid || stopped)
        return 0;
    if (strangers == NMT_STRANGERS_TRACED)
        return add_child(pid, 0);

    struct nmt_event *event = bpf_ringbuf_reserve(&ring, NMT_FREE_RECORD_SIZE, 0);
    if (!event)
        return 0;
    __builtin_memset(event, 0, NMT_FREE_RECORD_SIZE);
    event->type = NMT_EVENT_STRANGER;
    event->pid = pid;
    event->time = bpf_ktime_get_ns();
    bpf_ringbuf_submit(event, wakeup_flag(1));
    return 0;
}

__noinline int wake_process(__u32 pid)
{
    struct nmt_traced_process *process = find_process(pid);

    if (!process)
        return meet_stranger(pid);
    process->dormant = 0;
    return 1;
}

SEC("tp_btf/sched_process_exec")
int task_execed(__u64 *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = wake_process(process_id(task)) ? traced_thread() : NULL;

    if (!thread)
        return 0;
    renew_memo_root(thread->pid);
    thread->tid = thread->pid;
    thread->call.entered = thread->mapping.entered = 0;
    send_file(thread, (__u64)BPF_CORE_READ(task, mm, exe_file));
    begin_event(thread, NMT_EVENT_EXEC);
    thread->event.address = task->mm->start_code;
    thread->event.size = task->mm->end_code - task->mm->start_code;
    /* The new tables start with this event, and must hear the thread's name again. */
    thread->named = 0;
    thread->event.detail = (int)context[1] != task->pid;
    hold_if_harmless(thread);
    send_event(thread);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int task_exited(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct nmt_traced_process *process = find_process(process_id(task));
    int last = task->signal->live.counter == 0;

    /* When all threads are going, the exit or exec that follows says it for them. */
    if (!process || (!last && (task->signal->flags & SIGNAL_GROUP_EXIT ||
                               BPF_CORE_READ(task, signal, group_exec_task))))
        return 0;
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
    thread->event.flags = BPF_CORE_READ(task, signal, oom_mm) ? NMT_FLAG_OOM_KILLED : 0;
    send_event(thread);
    return 0;
}
