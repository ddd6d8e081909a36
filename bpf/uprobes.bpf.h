/* The two programs behind every uprobe. The cookie says what the probed function does. */
#pragma once

#include "bursts.bpf.h"
#include "mappings.bpf.h"
#include "runtime.bpf.h"

static __always_inline void count_trap(struct thread *thread, int stepped)
{
    if (thread->traps == 0xffff)
        return;
    thread->traps++;
    if (stepped)
        thread->stepped_traps++;
}

__noinline int enter_libc_mapping(struct thread *thread)
{
    if (!thread)
        return 0;
    struct code_watch *watch = ensure_own_storage(&code_watches);

    if (watch) {
        watch->syscall = thread->probe.syscall;
        __builtin_memcpy(watch->arguments, &thread->arguments[1], sizeof(watch->arguments));
        watch_call(watch);
    }
    thread->has_called_wrapper = 1;
    thread->mapping.syscall = thread->probe.syscall;
    thread->mapping.sp = thread->stack.registers[NMT_REG_SP] + sizeof(long);
    find_return_address(thread, thread->stack.registers[NMT_REG_SP]);
    thread->mapping.return_address = thread->word;
    __builtin_memcpy(thread->mapping.arguments, &thread->arguments[1],
                     sizeof(thread->mapping.arguments));
    return enter_mapping(thread);
}

__noinline int leave_function(struct thread *thread, __u64 sp, __u64 result)
{
    if (!thread)
        return 0;
    if (thread->has_called_wrapper && thread->interrupted_mapping.entered &&
        thread->interrupted_mapping.sp == sp) {
        thread->mapping = thread->interrupted_mapping;
        thread->interrupted_mapping.entered = 0;
    }
    if (thread->has_called_wrapper && thread->mapping.entered && thread->mapping.sp == sp) {
        thread->stack.registers[NMT_REG_IP] = thread->mapping.return_address;
        thread->stack.registers[NMT_REG_SP] = sp;
        if (thread->mapping.syscall != NMT_SYS_MMAP && thread->mapping.syscall != NMT_SYS_MREMAP)
            result = (__s64)(int)result;
        if (!has_failed(result))
            watch_result();
        leave_mapping(thread, result, NMT_STACK_AT_CALLER);
    } else if (!heap_stopped) {
        leave_allocation(thread, sp, result);
    }
    return 0;
}

static __always_inline void report_and_hold(struct thread *thread, __u32 type)
{
    begin_event(thread, type);
    /* The tracer would never end a hold whose event was lost. */
    if (type == NMT_EVENT_EXITING && guard.holds_at_exit && thread->pid == guard.own_child &&
        ring_used() < ring_bytes - ring_bytes / 64)
        hold_for_event(thread);
    else
        hold_if_harmless(thread);
    send_event(thread);
}

static __always_inline void enter_function(struct thread *thread)
{
    switch (thread->probe.action) {
    case NMT_PROBE_ALLOCATE:
        if (!heap_stopped)
            enter_allocation(thread);
        break;
    case NMT_PROBE_FREE:
        if (!heap_stopped)
            enter_free(thread);
        break;
    case NMT_PROBE_BULK_FREE:
        begin_event(thread, NMT_EVENT_BULK_FREE);
        thread->event.detail = thread->probe.syscall;
        send_event(thread);
        break;
    case NMT_PROBE_MAPPING:
        enter_libc_mapping(thread);
        break;
    case NMT_PROBE_LONGJMP:
        park_call(thread);
        thread->interrupted_mapping.entered = 0;
        break;
    case NMT_PROBE_LIBRARIES:
        renew_memo_root(thread->pid);
        report_and_hold(thread, NMT_EVENT_LIBRARIES);
        break;
    case NMT_PROBE_EXITING:
        report_and_hold(thread, NMT_EVENT_EXITING);
        break;
    case NMT_PROBE_RETURN_INSTRUCTION:
        /* Unlike a return probe, this one is not at the caller. */
        find_return_address(thread, thread->stack.registers[NMT_REG_SP]);
        thread->stack.registers[NMT_REG_IP] = thread->word;
        leave_function(thread, thread->stack.registers[NMT_REG_SP] + sizeof(long),
                       thread->arguments[thread->probe.flags & NMT_PROBE_RESULT_IN_FIRST
                                             ? 1
                                             : NMT_RESULT_REGISTER]);
        break;
    default:
        enter_runtime(thread);
    }
}

static __always_inline int on_entry(struct pt_regs *regs)
{
    charge_entry(regs);
    struct thread *thread = traced_thread();

    if (!thread)
        return 0;
    forget_earlier_call(thread);
    thread->probe.bits = bpf_get_attach_cookie(regs);
    save_function_arguments(thread->arguments, regs);
    save_registers(thread->stack.registers, regs);
    thread->stack.registers[NMT_REG_SP] += thread->probe.pushed_bytes;
    count_trap(thread, thread->probe.flags & NMT_PROBE_STEPPED);
    enter_function(thread);
    /* Anything else asks a perf uprobe for a sample, and some kernels to remove the probe. */
    return 0;
}

static __always_inline int on_return(struct pt_regs *regs)
{
    charge_return(regs);
    struct thread *thread = traced_thread();

    if (!thread)
        return 0;
    forget_earlier_call(thread);
    save_registers(thread->stack.registers, regs);
    count_trap(thread, 0);
    leave_function(thread, stack_pointer(regs), function_result(regs));
    return 0;
}

/* A program is loaded for one kind of attachment, so each exists for both. */
SEC("uprobe")
int perf_entry(struct pt_regs *regs)
{
    return on_entry(regs);
}

SEC("uretprobe")
int perf_return(struct pt_regs *regs)
{
    return on_return(regs);
}

SEC("uprobe")
int multi_entry(struct pt_regs *regs)
{
    return on_entry(regs);
}

SEC("uretprobe")
int multi_return(struct pt_regs *regs)
{
    return on_return(regs);
}
