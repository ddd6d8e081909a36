/* Mapping calls. One handler serves the hooks on system calls and libc's wrappers. */
#pragma once

#include "copies.bpf.h"
#include "heap.bpf.h"
#include "paths.bpf.h"
#include "resident.bpf.h"

#define MAP_LOCKED 0x2000
#define MAP_POPULATE 0x8000
#define MADV_DONTNEED 4
#define MADV_FREE 8
#define MADV_REMOVE 9
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#define MADV_DONTNEED_LOCKED 24
#define MAX_ERRNO 4095

/* The stack of an allocator's own mapping is that of the allocation, which has no trampolines. */
__noinline int send_mapping_with_stack(struct thread *thread, __u32 class)
{
    if (!thread)
        return 0;
    if (!inside_allocator(thread, thread->stack.registers[NMT_REG_SP]))
        return send_event_with_stack(thread, class);
    thread->event.flags |= NMT_FLAG_IN_ALLOCATOR;
    if (!thread->call.registers[NMT_REG_IP]) {
        find_return_address(thread, thread->call.registers[NMT_REG_SP] - sizeof(long));
        thread->call.registers[NMT_REG_IP] = thread->word;
    }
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
    case NMT_SYS_MLOCK:
    case NMT_SYS_MLOCK2:
        return 0;
    default:
        begin_mapping_event(thread, NMT_EVENT_MPROTECT, arguments[0]);
    }
    return send_mapping_with_stack(thread, class);
}

/* Whether the kernel may bring pages in during the call, with no fault that we could sample. */
static __always_inline int may_populate(const struct mapping_call *call)
{
    if (call->syscall == NMT_SYS_MADVISE)
        return (int)call->arguments[2] == MADV_POPULATE_READ ||
               (int)call->arguments[2] == MADV_POPULATE_WRITE;
    return call->syscall == NMT_SYS_MLOCK || call->syscall == NMT_SYS_MLOCK2 ||
           (call->syscall == NMT_SYS_MMAP && call->arguments[3] & (MAP_POPULATE | MAP_LOCKED)) ||
           (call->syscall != NMT_SYS_MUNMAP && bpf_get_current_task_btf()->mm->locked_vm);
}

__noinline int report_populated(struct thread *thread, __u64 result, __u32 class)
{
    if (!thread)
        return 0;
    const struct mapping_call *call = &thread->mapping;
    __u64 start = call->arguments[0];
    __u64 end = start + call->arguments[1];

    if (call->syscall == NMT_SYS_MMAP) {
        start = result;
        end = result + call->arguments[1];
    } else if (call->syscall == NMT_SYS_MREMAP) {
        start = result + call->arguments[1];
        end = result + call->arguments[2];
    } else if (call->syscall == NMT_SYS_BRK) {
        start = call->old_break;
        end = bpf_get_current_task_btf()->mm->brk;
    }
    if (end <= start)
        return 0;
    measure_resident_exactly(thread);
    /* A few pages more may be another thread's doing. */
    if ((thread->resident - call->old_exact_resident) * 2 * (__s64)NMT_PAGE_SIZE <
        (__s64)(end - start))
        return 0;
    begin_event(thread, NMT_EVENT_FAULT);
    thread->event.entered = call->entered;
    thread->event.address = start;
    thread->event.size = end - start;
    return send_mapping_with_stack(thread, class);
}

/* Expects the call's number and arguments in thread->mapping. */
__noinline int enter_mapping(struct thread *thread)
{
    if (!thread)
        return 0;
    thread->mapping.old_exact_resident = 0;
    if (faults_sampled && may_populate(&thread->mapping)) {
        measure_resident_exactly(thread);
        thread->mapping.old_exact_resident = thread->resident;
    }
    measure_resident(thread);
    thread->mapping.old_resident = thread->resident;
    thread->mapping.entered = bpf_ktime_get_ns();
    thread->mapping.old_break = bpf_get_current_task_btf()->mm->brk;
    return 0;
}

static __always_inline int has_failed(__u64 result)
{
    return result >= (__u64)-MAX_ERRNO;
}

static __always_inline void leave_mapping(struct thread *thread, __u64 result, __u32 class)
{
    if (!has_failed(result)) {
        report_mapping(thread, result, class);
        if (thread->mapping.entered && thread->mapping.old_exact_resident)
            report_populated(thread, result, class);
    }
    thread->mapping.entered = 0;
}
