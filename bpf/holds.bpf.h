/* Stopping a process until user space has done what it must not run without. */
#pragma once

#include "ring.bpf.h"

#define SIGKILL 9
#define SIGCHLD 17
#define SIGCONT 18
#define SIGSTOP 19
#define SIG_IGN 1
#define SA_NOCLDSTOP 0x1

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, NMT_MAX_HOLDS);
    __type(key, __u64);
    __type(value, struct nmt_hold);
} holds SEC(".maps");

volatile struct nmt_guard_state guard;
static struct nmt_hold no_hold;

/* The calling thread stops before its next instruction. `details` may be NULL. */
__noinline int hold_thread(__u64 now, __u64 reason, const struct nmt_hold *details)
{
    struct nmt_hold *hold = NULL;

    /* Counted before the check, so that a guard that is leaving either sees it or prevents it. */
    __sync_fetch_and_add(&guard.holds_begun, 1);
    if (guard.guarded && !bpf_map_update_elem(&holds, &now, &no_hold, BPF_NOEXIST))
        hold = bpf_map_lookup_elem(&holds, &now);
    if (hold) {
        if (details)
            *hold = *details;
        hold->reason = reason;
        hold->tid = thread_id(bpf_get_current_task_btf());
        /* Until it has a pid, user space passes over it. */
        asm volatile("" ::: "memory");
        hold->pid = process_id(bpf_get_current_task_btf());
        if (!bpf_send_signal_thread(SIGSTOP))
            return 1;
        if (bpf_map_delete_elem(&holds, &now))
            return 0;
    }
    __sync_fetch_and_add(&guard.holds_ended, 1);
    return 0;
}

static long empty_range(void *map, const __u64 *since, struct nmt_hold *hold, const __u32 *pid)
{
    if (hold->pid == *pid)
        hold->end = 0;
    return 0;
}

/* The guard writes as root, and must not do so to a program that came after the hold. */
__noinline int cancel_repairs(__u32 pid)
{
    if (guard.holds_begun != guard.holds_ended)
        bpf_for_each_map_elem(&holds, empty_range, &pid, 0);
    return 0;
}

/*
 * Whether no other thread can see EINTR, and nothing can observe SIGCONT. The signals of
 * `unblocked` are blocked only for a moment, and dropped afterwards unless they have a handler.
 */
__noinline int cannot_notice_hold(__u64 unblocked)
{
    struct task_struct *task = bpf_get_current_task_btf();
    /* Where BTF marks a pointer as RCU-protected, the verifier refuses to follow it directly. */
    struct sighand_struct *handlers = BPF_CORE_READ(task, sighand);

    return task->signal->live.counter == 1 &&
           !(task->blocked.sig[0] & ~unblocked & 1UL << (SIGCONT - 1)) &&
           !BPF_CORE_READ(handlers, action[SIGCONT - 1].sa.sa_handler);
}

/* Whether no SIGCHLD can tell the calling process that a child stopped. */
__noinline int cannot_notice_held_child(__u64 unblocked)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct sighand_struct *handlers = BPF_CORE_READ(task, sighand);
    __u64 handler = (__u64)BPF_CORE_READ(handlers, action[SIGCHLD - 1].sa.sa_handler);

    return handler == SIG_IGN ||
           (!handler && !(task->blocked.sig[0] & ~unblocked & 1UL << (SIGCHLD - 1))) ||
           BPF_CORE_READ(handlers, action[SIGCHLD - 1].sa.sa_flags) & SA_NOCLDSTOP;
}

static __always_inline int may_hold(const struct thread *thread, __u64 unblocked)
{
    return thread->pid == guard.own_child && !guard.tracer_is_late &&
           ring_used() < ring_bytes / 2 && cannot_notice_hold(unblocked);
}

/* Stops the thread until the tracer has handled the event that is being built. */
static __always_inline void hold_for_event(struct thread *thread)
{
    if (hold_thread(thread->event.time, NMT_HOLD_PLACING, NULL))
        thread->event.flags |= NMT_FLAG_HELD;
}

__noinline int hold_if_harmless(struct thread *thread)
{
    if (thread && may_hold(thread, 0))
        hold_for_event(thread);
    return 0;
}
