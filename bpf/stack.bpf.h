/* Giving an event its stack: an id if the memo knows it, else a copy for user space to unwind. */
#pragma once

#include "bursts.bpf.h"
#include "managed.bpf.h"

#define MAX_MEMO_HOPS 96
#define COPY_HEADER_BYTES (sizeof(struct nmt_event) + sizeof(struct nmt_stack_copy))

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, NMT_MEMO_NODES);
    __type(key, struct nmt_memo_key);
    __type(value, struct nmt_memo_node);
} stack_memo SEC(".maps");

enum memo_step {
    MEMO_GO_ON,
    MEMO_HIT,
    MEMO_MISS
};

/* The first thread's stack ends at start_stack; libc puts each other thread's TCB on top of it. */
static __always_inline __u64 stack_left(__u64 from, __u64 most)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 below_start = task->mm->start_stack + sizeof(long) - from;
    __u64 below_tcb = task->thread.fsbase - from;

    if (below_start && below_start < most)
        most = below_start;
    return below_tcb && below_tcb < most ? below_tcb : most;
}

static __always_inline int read_window(struct thread *thread, __u64 length)
{
    barrier_var(length);
    thread->window_length = length;
    return length <= NMT_MEMO_WINDOW &&
           !bpf_probe_read_user(thread->text.bytes, length, (void *)thread->window_base);
}

/* A read costs as much as copying kilobytes, so each takes all that it is likely to need. */
__noinline int load_window(struct thread *thread, __u64 address, __u64 reach)
{
    if (!thread)
        return 0;
    thread->window_base = address;
    return read_window(thread, stack_left(address, reach)) ||
           read_window(thread, NMT_PAGE_SIZE - address % NMT_PAGE_SIZE);
}

static __always_inline int give_up(struct nmt_stack_copy *stack)
{
    stack->memo_miss.parent = 0;
    return MEMO_MISS;
}

/* Compares the node at stack.memo_miss, and leaves there the key of the next one. */
__noinline int compare_memo_node(struct thread *thread)
{
    if (!thread)
        return MEMO_MISS;
    struct nmt_stack_copy *stack = &thread->stack;
    /* Linux 6.1 takes no key or value from a global function's argument. */
    struct nmt_memo_key key = stack->memo_miss;
    const struct nmt_memo_node *node = bpf_map_lookup_elem(&stack_memo, &key);
    if (!node)
        return MEMO_MISS;

    stack->memo_miss.parent = node->id;
#pragma clang loop unroll(disable)
    for (__u32 index = 0; index < NMT_MEMO_NODE_WORDS && index < node->count; index++) {
        const struct nmt_memo_word *word = &node->words[index];
        __u64 value;

        if (word->flags & NMT_WORD_REGISTER) {
            value = stack->registers[word->offset & (NMT_REG_COUNT - 1)];
        } else {
            __u64 address = stack->registers[NMT_REG_SP] + word->offset;

            if (address - thread->window_base >= thread->window_length &&
                !load_window(thread, address, word->reach))
                return give_up(stack);
            __u64 at = address - thread->window_base;
            barrier_var(at);
            if (at > NMT_MEMO_WINDOW - sizeof(value) || address % sizeof(value))
                return give_up(stack);
            value = *(__u64 *)&thread->text.bytes[at];
        }
        if (word->flags & NMT_WORD_RELATIVE)
            value -= stack->registers[NMT_REG_SP];
        if (value != word->value) {
            stack->memo_miss.index = index;
            stack->memo_miss.value = value;
            stack->memo_position += index + 1;
            return MEMO_GO_ON;
        }
    }
    stack->memo_miss.index = node->count;
    stack->memo_miss.value = 0;
    stack->memo_position += node->count;
    thread->event.stack_id = node->stack_id;
    return node->stack_id ? MEMO_HIT : MEMO_GO_ON;
}

static __always_inline int recognise_stack(struct thread *thread, __u32 class)
{
    struct nmt_stack_copy *stack = &thread->stack;

    stack->memo_position = 0;
    stack->memo_miss.parent = thread->memo_root;
    stack->memo_miss.index = NMT_MEMO_ROOT + class;
    stack->memo_miss.value = stack->registers[NMT_REG_IP] ^ thread->managed_hash;
    thread->window_length = 0;
#pragma clang loop unroll(disable)
    for (int hop = 0; use_memo && hop < MAX_MEMO_HOPS; hop++) {
        int step = compare_memo_node(thread);

        if (step != MEMO_GO_ON)
            return step == MEMO_HIT;
    }
    stack->memo_miss.parent = 0;
    return 0;
}

__noinline int measure_stack(struct thread *thread)
{
    if (!thread)
        return 0;
    __u64 sp = thread->stack.registers[NMT_REG_SP];
    __u64 used = stack_left(sp, stack_bytes);

    thread->stack.base = sp & ~(__u64)(NMT_STACK_CHUNK - 1);
    thread->stack.length =
        (sp + used - thread->stack.base + NMT_STACK_CHUNK - 1) & ~(__u64)(NMT_STACK_CHUNK - 1);
    thread->stack.missing_pages = 0;
    return 0;
}

__noinline int send_stack_copy(struct thread *thread)
{
    struct bpf_dynptr record;

    if (!thread)
        return 0;
    struct nmt_stack_copy *stack = &thread->stack;
    if (bpf_ringbuf_reserve_dynptr(&ring, COPY_HEADER_BYTES + stack->length + managed_bytes(thread),
                                   0, &record)) {
        bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
        return 0;
    }
#pragma clang loop unroll(disable)
    for (__u32 done = 0; done <= stack_bytes && done < stack->length; done += NMT_STACK_CHUNK) {
        void *chunk = bpf_dynptr_data(&record, COPY_HEADER_BYTES + done, NMT_STACK_CHUNK);

        /* A large unused buffer leaves pages that were never touched in the middle of a stack. */
        if (!chunk || bpf_probe_read_user(chunk, NMT_STACK_CHUNK, (void *)(stack->base + done)))
            stack->missing_pages |= 1ULL << (stack->base % NMT_PAGE_SIZE + done) / NMT_PAGE_SIZE;
    }
    thread->event.flags |= NMT_FLAG_STACK_COPY;
    bpf_dynptr_write(&record, 0, &thread->event, sizeof(thread->event), 0);
    bpf_dynptr_write(&record, sizeof(thread->event), stack, sizeof(*stack), 0);
    copy_managed(thread, &record, COPY_HEADER_BYTES + stack->length);
    /* The sooner user space unwinds it, the sooner the memo spares the copies. */
    bpf_ringbuf_submit_dynptr(&record, wakeup_flag(1));
    return 1;
}

/* Sends the event with the stack at stack.registers. Past half a ring, totals come first. */
__noinline int send_event_with_stack(struct thread *thread, __u32 class)
{
    if (!thread)
        return 0;
    /* The note is for the runtime's own mmap, and not for one that malloc makes on the way there.
     */
    if (thread->event.type == NMT_EVENT_MMAP && !(thread->event.flags & NMT_FLAG_IN_ALLOCATOR)) {
        thread->event.tag = thread->mapping_tag;
        thread->mapping_tag = 0;
    }
    thread->event.caller = thread->stack.registers[NMT_REG_IP];
    if (class == NMT_STACK_AT_CALLER)
        thread->event.flags |= NMT_FLAG_AT_CALLER;
    /* Mappings are few, and without its stack a large one can land in the wrong category. */
    __u64 limit = thread->event.type == NMT_EVENT_MMAP ? ring_bytes / 4 * 3 : ring_bytes / 2;
    thread->managed_hash = thread->stack.managed_count = 0;
    if (thread->has_walker)
        walk_managed(thread);
    int is_sent = 0;
    if (!recognise_stack(thread, class) && ring_used() < limit) {
        if (thread->stack.managed_count)
            describe_managed(thread);
        measure_stack(thread);
        is_sent = send_stack_copy(thread);
    }
    if (thread->has_walker)
        charge_walk(thread);
    return is_sent || send_event(thread);
}
