/*
 * Page faults, for levels pages and sampled. Two kinds are reported: those on pages picked by a
 * hash of their address, so that a sampled page is seen every time it comes back; and the first in
 * each 2 MiB, which may bring a whole huge page.
 */
#pragma once

#include "bursts.bpf.h"
#include "stack.bpf.h"
/* This one needs the kernel's integer types, so it comes last. */
#include "sampling.h"

#define FAULT_ON_PRESENT_PAGE 0x1
#define FAULT_ON_WRITE 0x2
#define USER_ADDRESS_LIMIT (1ULL << 56)
#define AREA_SLOTS 16384

/* Tags of the 2 MiB areas that have had their first fault. A collision only costs an event. */
__u32 opened_areas[AREA_SLOTS];

__noinline int opens_area(__u64 address, __u32 pid)
{
    const struct nmt_traced_process *process = find_process(pid);

    if (!process)
        return -1;
    __u64 hash = nmt_scramble(address / NMT_HUGE_PAGE_SIZE ^ (__u64)pid << 36);
    __u32 tag = (__u32)hash + process->releases;
    __u32 *slot = &opened_areas[hash >> 50 & (AREA_SLOTS - 1)];
    if (*slot == tag)
        return 0;
    *slot = tag;
    return 1;
}

__noinline int report_fault(__u64 address, __u64 error)
{
    struct task_struct *task = bpf_get_current_task_btf();

    /* With faults disabled no page comes in, and it may be our own read of a stack. */
    if (address >= USER_ADDRESS_LIMIT || task->pagefault_disabled ||
        (error & (FAULT_ON_PRESENT_PAGE | FAULT_ON_WRITE)) == FAULT_ON_PRESENT_PAGE)
        return 0;
    int opens = opens_area(address, process_id(task));
    int sampled = nmt_page_is_sampled(address);
    if (opens < 0 || (!opens && !sampled) || !may_report_fault())
        return 0;

    struct thread *thread = traced_thread();
    if (!thread)
        return 0;
    begin_event(thread, NMT_EVENT_FAULT);
    thread->event.address = address;
    thread->event.flags = (sampled ? NMT_FLAG_SAMPLED : 0) |
                          (error & FAULT_ON_PRESENT_PAGE ? NMT_FLAG_OVERWRITES : 0);
    save_registers(thread->stack.registers,
                   (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    send_event_with_stack(thread, NMT_STACK_AT_FAULT);
    return 0;
}

SEC("tp_btf/page_fault_user")
int user_fault(__u64 *context)
{
    report_fault(context[0], context[2]);
    return 0;
}

/* A read() into a fresh buffer touches it from the kernel. */
SEC("tp_btf/page_fault_kernel")
int kernel_fault(__u64 *context)
{
    report_fault(context[0], context[2]);
    return 0;
}
