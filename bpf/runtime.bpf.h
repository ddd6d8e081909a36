/*
 * Probes in runtimes. All are on entry: a return probe would leave its trampoline in the stacks of
 * the calls below it. So a function that is given a tag only notes it, and the malloc or mmap that
 * it goes on to make carries the note.
 */
#pragma once

#include "heap.bpf.h"

/* The upper bits of the register are undefined where the enum is one byte wide. */
static __always_inline __u8 tag_from(__u64 word)
{
    return (word & 0xff) + 1;
}

static __always_inline void report_arena(struct thread *thread)
{
    __u64 arena = argument(thread, thread->probe.block_argument);

    begin_event(thread, NMT_EVENT_ARENA);
    thread->event.address = arena;
    /* An arena starts with its tag, once its constructor has run. */
    if (thread->probe.action == NMT_PROBE_ARENA)
        thread->event.tag =
            tag_from(thread->probe.tag_argument ? argument(thread, thread->probe.tag_argument)
                                                : read_user_word(thread, arena));
    send_event(thread);
}

/* The time is public before the memory is freed, so a reader that checks it afterwards is safe. */
static __always_inline void report_freed(struct thread *thread)
{
    struct nmt_traced_process *process = find_process(thread->pid);

    if (!process)
        return;
    begin_event(thread, NMT_EVENT_CODE_FREED);
    if (thread->probe.block_argument) {
        thread->event.address = argument(thread, thread->probe.block_argument);
        process->code_freed_at = thread->event.time;
    } else {
        process->methods_freed_at = thread->event.time;
    }
    renew_memo_root(thread->pid);
    send_event(thread);
}

static __always_inline __u64 noted_register(struct thread *thread, __u8 number)
{
    const __u64 *registers = (const __u64 *)bpf_task_pt_regs(bpf_get_current_task_btf());

    thread->word = 0;
    if (number >= NMT_NOTED_STACK_WORD(0))
        return read_user_word(thread, thread->stack.registers[NMT_REG_SP] +
                                          8 * (number - NMT_NOTED_STACK_WORD(0)));
    if (number)
        bpf_probe_read_kernel(&thread->word, sizeof(thread->word),
                              (void *)((long)registers + 8 * (number - 1)));
    return thread->word;
}

__noinline int report_note(struct thread *thread)
{
    if (!thread || heap_stopped)
        return 0;
    begin_event(thread, NMT_EVENT_NOTE);
    thread->event.address = noted_register(thread, thread->probe.block_argument);
    thread->event.size = noted_register(thread, thread->probe.size_argument);
    return send_event_with_stack(thread, NMT_STACK_AT_FAULT);
}

__noinline int enter_runtime(struct thread *thread)
{
    if (!thread)
        return 0;
    switch (thread->probe.action) {
    case NMT_PROBE_TAG_BLOCK:
        thread->block_tag = tag_from(argument(thread, thread->probe.tag_argument));
        thread->tagged_size = argument(thread, thread->probe.size_argument);
        break;
    case NMT_PROBE_TAG_MAPPING:
        thread->mapping_tag = tag_from(argument(thread, thread->probe.tag_argument));
        break;
    case NMT_PROBE_ARENA:
    case NMT_PROBE_ARENA_END:
        report_arena(thread);
        break;
    case NMT_PROBE_CODE_FREED:
        report_freed(thread);
        break;
    case NMT_PROBE_CODE_ENDS:
        forget_code(thread->pid);
        break;
    case NMT_PROBE_NOTE:
        report_note(thread);
        break;
    default:
        break;
    }
    return 0;
}
