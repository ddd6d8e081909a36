/* Mapping calls. One handler serves fentry/fexit, the syscall tracepoints and libc's wrappers. */
#pragma once

#include "heap.bpf.h"
#include "paths.bpf.h"
#include "resident.bpf.h"

#define PROT_EXEC 0x4
#define MAP_ANONYMOUS 0x20
#define MADV_DONTNEED 4
#define MADV_FREE 8
#define MADV_REMOVE 9
#define MADV_DONTNEED_LOCKED 24
#define MAX_ERRNO 4095
#define TS_COMPAT 0x2

/* The stack of an allocator's own mapping is that of the allocation, which has no trampolines. */
__noinline int send_mapping_with_stack(struct thread *thread, __u32 class)
{
    if (!thread)
        return 0;
    if (!inside_allocator(thread, thread->stack.registers[NMT_REG_SP]))
        return send_event_with_stack(thread, class);
    thread->event.flags |= NMT_FLAG_IN_ALLOCATOR;
    if (!thread->call.registers[NMT_REG_IP])
        find_caller(thread);
    __builtin_memcpy(thread->stack.registers, thread->call.registers,
                     sizeof(thread->stack.registers));
    return send_event_with_stack(thread, NMT_STACK_AT_CALLER);
}

__noinline int note_release(__u32 pid)
{
    struct nmt_traced_process *process = find_process(pid);

    if (process)
        __sync_fetch_and_add(&process->releases, 1);
    return 0;
}

static __always_inline void begin_mapping_event(struct thread *thread, __u32 type, __u64 address)
{
    begin_event(thread, type);
    thread->event.entered = thread->mapping.entered ? thread->mapping.entered : thread->event.time;
    thread->event.address = address;
    thread->event.size = thread->mapping.arguments[1];
    thread->event.detail = thread->mapping.arguments[2];
    if (!thread->mapping.entered)
        return;
    measure_resident(thread);
    if (thread->resident < thread->mapping.old_resident)
        thread->event.released_pages = thread->mapping.old_resident - thread->resident;
}

__noinline int report_mmap(struct thread *thread, __u64 address, __u32 class)
{
    if (!thread)
        return 0;
    const __u64 *arguments = thread->mapping.arguments;

    if (!(arguments[3] & MAP_ANONYMOUS))
        send_open_file(thread, arguments[4]);
    begin_mapping_event(thread, NMT_EVENT_MMAP, address);
    thread->event.map_flags = (__u32)arguments[3];
    thread->event.file_offset = arguments[5];
    if (arguments[2] & PROT_EXEC)
        renew_memo_root(thread->pid);
    if (arguments[3] & MAP_ANONYMOUS || !(arguments[2] & PROT_EXEC))
        return send_mapping_with_stack(thread, class);

    hold_if_harmless(thread);
    send_mapping_with_stack(thread, class);
    /* New code may hold an allocator, and every moment until it is probed is a gap. */
    begin_event(thread, NMT_EVENT_WAKE);
    return send_event(thread);
}

static __always_inline int gives_pages_back(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE ||
           advice == MADV_DONTNEED_LOCKED;
}

/* Reports the successful call in thread->mapping, with the stack at stack.registers. */
__noinline int report_mapping(struct thread *thread, __u64 result, __u32 class)
{
    if (!thread)
        return 0;
    const __u64 *arguments = thread->mapping.arguments;

    switch (thread->mapping.syscall) {
    case NMT_SYS_MMAP:
        return report_mmap(thread, result, class);
    case NMT_SYS_MUNMAP:
        note_release(thread->pid);
        begin_mapping_event(thread, NMT_EVENT_MUNMAP, arguments[0]);
        break;
    case NMT_SYS_MADVISE:
        if (!gives_pages_back((int)arguments[2]))
            return 0;
        note_release(thread->pid);
        begin_mapping_event(thread, NMT_EVENT_MADVISE, arguments[0]);
        break;
    case NMT_SYS_MREMAP:
        begin_mapping_event(thread, NMT_EVENT_MREMAP, result);
        thread->event.size = arguments[2];
        thread->event.old_address = arguments[0];
        thread->event.old_size = arguments[1];
        thread->event.map_flags = (__u32)arguments[3];
        break;
    case NMT_SYS_BRK:
        result = bpf_get_current_task_btf()->mm->brk;
        if (!thread->mapping.entered || result == thread->mapping.old_break)
            return 0;
        if (result < thread->mapping.old_break)
            note_release(thread->pid);
        begin_mapping_event(thread, NMT_EVENT_BRK, result);
        thread->event.old_address = thread->mapping.old_break;
        break;
    default:
        begin_mapping_event(thread, NMT_EVENT_MPROTECT, arguments[0]);
    }
    return send_mapping_with_stack(thread, class);
}

static __always_inline void enter_mapping(struct thread *thread)
{
    measure_resident(thread);
    thread->mapping.old_resident = thread->resident;
    thread->mapping.entered = bpf_ktime_get_ns();
    thread->mapping.old_break = bpf_get_current_task_btf()->mm->brk;
}

static __always_inline void leave_mapping(struct thread *thread, __u64 result, __u32 class)
{
    if (result < (__u64)-MAX_ERRNO)
        report_mapping(thread, result, class);
    thread->mapping.entered = 0;
}

__noinline int enter_syscall(void)
{
    struct thread *thread = traced_thread();

    if (thread)
        enter_mapping(thread);
    return 0;
}

__noinline int leave_syscall(__u64 syscall, __u64 result)
{
    struct thread *thread = traced_thread();
    struct task_struct *task = bpf_get_current_task_btf();

    /* The 32-bit entry numbers its calls differently. */
    if (!thread || task->thread_info.status & TS_COMPAT)
        return 0;
    const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
    thread->mapping.syscall = syscall;
    thread->mapping.arguments[0] = regs->di;
    thread->mapping.arguments[1] = regs->si;
    thread->mapping.arguments[2] = regs->dx;
    thread->mapping.arguments[3] = regs->r10;
    thread->mapping.arguments[4] = regs->r8;
    thread->mapping.arguments[5] = regs->r9;
    save_registers(thread->stack.registers, regs);
    leave_mapping(thread, result, NMT_STACK_AT_SYSCALL);
    return 0;
}

static __always_inline int is_mapping_syscall(__u64 number)
{
    return (number >= NMT_SYS_MMAP && number <= NMT_SYS_BRK) || number == NMT_SYS_MREMAP ||
           number == NMT_SYS_MADVISE || number == NMT_SYS_PKEY_MPROTECT;
}

#define SYSCALL_HOOKS(name, number)                                                                \
    SEC("fentry/__x64_sys_" #name)                                                                 \
    int enter_##name(void *context)                                                                \
    {                                                                                              \
        enter_syscall();                                                                           \
        return 0;                                                                                  \
    }                                                                                              \
    SEC("fexit/__x64_sys_" #name)                                                                  \
    int leave_##name(__u64 *context)                                                               \
    {                                                                                              \
        leave_syscall(number, context[1]);                                                         \
        return 0;                                                                                  \
    }

SYSCALL_HOOKS(mmap, NMT_SYS_MMAP)
SYSCALL_HOOKS(mprotect, NMT_SYS_MPROTECT)
SYSCALL_HOOKS(munmap, NMT_SYS_MUNMAP)
SYSCALL_HOOKS(brk, NMT_SYS_BRK)
SYSCALL_HOOKS(mremap, NMT_SYS_MREMAP)
SYSCALL_HOOKS(madvise, NMT_SYS_MADVISE)
SYSCALL_HOOKS(pkey_mprotect, NMT_SYS_PKEY_MPROTECT)

SEC("tp_btf/sys_enter")
int any_syscall_enter(__u64 *context)
{
    if (is_mapping_syscall(context[1]))
        enter_syscall();
    return 0;
}

SEC("tp_btf/sys_exit")
int any_syscall_exit(__u64 *context)
{
    __u64 number = ((const struct pt_regs *)context[0])->orig_ax;

    if (is_mapping_syscall(number))
        leave_syscall(number, context[1]);
    return 0;
}
