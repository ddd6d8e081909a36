/* Allocator calls: a free is reported at entry, an allocation when its outermost call returns. */
#pragma once

#include "stack.bpf.h"

/* Allocators use far less stack than this, and coroutine stacks lie further apart. */
#define MAX_NESTING_BYTES (16 * 1024)
#define MAX_NESTED_CALLS 16
/* 96 MiB. A longer string counts as a lost event. */
#define MAX_STRING_PIECES 16384

/* Calls that a longjmp or a switch of stacks left pending, and that may yet return. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct call_key);
    __type(value, struct call);
} parked_calls SEC(".maps");

__u32 any_call_parked;
static struct call no_call;

/* Whether code at `sp` runs inside the pending call, whose return slot must then be intact. */
__noinline int inside_allocator(struct thread *thread, __u64 sp)
{
    if (!thread || !thread->call.entered)
        return 0;
    __u64 slot = thread->call.registers[NMT_REG_SP] - sizeof(long);
    if (slot - sp >= MAX_NESTING_BYTES)
        return 0;
    /* A signal is blocked for as long as its handler runs, and the handler is the program's. */
    if (thread->call.interrupted_by & bpf_get_current_task_btf()->blocked.sig[0])
        return 0;

    __u64 word = read_user_word(thread, slot);
    if (word == bpf_get_current_task_btf()->mm->uprobes_state.xol_area->vaddr)
        return 1;
    /* At the same depth, a plain return address may be a new call after an exception. */
    return thread->call.probe.flags & NMT_PROBE_BY_INSTRUCTION && sp < slot &&
           word == thread->call.registers[NMT_REG_IP];
}

/* Leaves in thread->word the return address at `slot`, as it was before any return probe. */
__noinline int find_return_address(struct thread *thread, __u64 slot)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (!thread || read_user_word(thread, slot) != task->mm->uprobes_state.xol_area->vaddr)
        return 0;
    struct return_instance *pending = BPF_CORE_READ(task, utask, return_instances);
#pragma clang loop unroll(disable)
    for (int depth = 0; pending && depth < MAX_NESTED_CALLS; depth++) {
        if (BPF_CORE_READ(pending, stack) == slot) {
            thread->word = BPF_CORE_READ(pending, orig_ret_vaddr);
            break;
        }
        pending = BPF_CORE_READ(pending, next);
    }
    return 0;
}

__noinline int park_call(struct thread *thread)
{
    if (!thread || !thread->call.entered)
        return 0;
    struct call_key key = {.pid = thread->pid, .sp = thread->call.registers[NMT_REG_SP]};

    any_call_parked = 1;
    bpf_map_update_elem(&parked_calls, &key, &no_call, BPF_ANY);
    struct call *parked = bpf_map_lookup_elem(&parked_calls, &key);
    if (parked)
        *parked = thread->call;
    else
        count_lost_event(thread->pid);
    thread->call.entered = 0;
    return 0;
}

static __always_inline __u64 argument(const struct thread *thread, __u8 position)
{
    return thread->arguments[position & 7];
}

/* Expects the probe's cookie, arguments and registers in the thread's scratch. */
__noinline int enter_allocation(struct thread *thread)
{
    if (!thread)
        return 0;
    struct call *call = &thread->call;
    __u64 sp = thread->stack.registers[NMT_REG_SP];

    if (inside_allocator(thread, sp))
        return 0;
    if (call->entered && call->registers[NMT_REG_SP] != sp + sizeof(long))
        park_call(thread);

    __builtin_memcpy(call->registers, thread->stack.registers, sizeof(call->registers));
    /* The read is slow, and a return probe finds the caller in its registers anyway. */
    call->registers[NMT_REG_IP] = 0;
    if (thread->probe.flags & NMT_PROBE_BY_INSTRUCTION) {
        find_return_address(thread, sp);
        call->registers[NMT_REG_IP] = thread->word;
    }
    call->registers[NMT_REG_SP] = sp + sizeof(long);
    call->probe = thread->probe;
    call->interrupted_by = 0;
    call->block = argument(thread, call->probe.block_argument);
    call->size = argument(thread, call->probe.size_argument);
    call->result_slot = thread->arguments[1];
    call->extra = thread->arguments[3];
    if (call->probe.count_argument) {
        __u64 count = argument(thread, call->probe.count_argument);
        __u64 product = call->size * count;

        /* Such a call fails; wrapped to 0 it would pass for a realloc that frees. */
        call->size = !product && count && call->size ? ~0ULL : product;
    }
    call->entered = bpf_ktime_get_ns();
    return 0;
}

/* Nested frees are sent too: the second report of an address finds no block and does nothing. */
static __always_inline void enter_free(struct thread *thread)
{
    __u64 block = argument(thread, thread->probe.block_argument);

    if (!block)
        return;
    begin_event(thread, NMT_EVENT_FREE);
    thread->event.address = block;
    send_event(thread);
}

/* Adds the next piece of the string at call.extra to call.size. Returns 1 after its last. */
static long measure_piece(__u64 index, void *unused)
{
    struct thread *thread = own_storage(&threads);

    if (!thread)
        return 1;
    long length = bpf_probe_read_user_str(thread->text.bytes, NMT_MEMO_WINDOW,
                                          (void *)(thread->call.extra + thread->call.size));
    if (length <= 0) {
        count_lost_event(thread->pid);
        return 1;
    }
    thread->call.size += length - 1;
    return length < NMT_MEMO_WINDOW;
}

__noinline int measure_string(struct thread *thread, __u64 address)
{
    if (!thread)
        return 0;
    thread->call.extra = address;
    thread->call.size = 0;
    if (bpf_loop(MAX_STRING_PIECES, measure_piece, NULL, 0) == MAX_STRING_PIECES)
        count_lost_event(thread->pid);
    thread->call.size++;
    return 0;
}

__noinline int report_allocation(struct thread *thread, __u64 result, __u32 flags)
{
    if (!thread)
        return 0;
    struct call *call = &thread->call;
    __u64 entered = call->entered;

    call->entered = 0;
    if (call->probe.flags & NMT_PROBE_RESULT_IN_FIRST) {
        result = (int)result ? 0 : read_user_word(thread, call->result_slot);
    } else if (call->probe.flags & NMT_PROBE_RESIZES_IN_PLACE) {
        if (result < call->size)
            return 0;
        call->size = result - call->size < call->extra ? result : call->size + call->extra;
        result = call->block;
    } else if (call->probe.flags & NMT_PROBE_RETURNS_STRING && result) {
        measure_string(thread, result);
    }
    int freed = call->probe.flags & NMT_PROBE_FREES_ON_FAILURE ||
                (call->probe.flags & NMT_PROBE_FREES_ON_ZERO && !call->size);
    if (!result && !(call->block && freed))
        return 0;

    begin_event(thread, result ? NMT_EVENT_ALLOC : NMT_EVENT_RELEASE);
    thread->event.flags = flags;
    thread->event.address = result;
    thread->event.size = call->size;
    thread->event.old_address = call->block;
    thread->event.entered = entered;
    thread->event.tag = thread->block_tag;
    thread->event.tagged_size = thread->tagged_size;
    thread->block_tag = 0;
    if (!result)
        return send_event(thread);
    if (!call->registers[NMT_REG_IP])
        call->registers[NMT_REG_IP] = thread->stack.registers[NMT_REG_IP];
    __builtin_memcpy(thread->stack.registers, call->registers, sizeof(call->registers));
    return send_event_with_stack(thread, NMT_STACK_AT_CALLER);
}

/* A probed function returned `result` to a caller whose stack pointer is `sp`. */
__noinline int leave_allocation(struct thread *thread, __u64 sp, __u64 result)
{
    if (!thread)
        return 0;
    if (thread->call.entered && thread->call.registers[NMT_REG_SP] == sp)
        return report_allocation(thread, result, 0);
    if (!any_call_parked || inside_allocator(thread, sp))
        return 0;

    struct call_key key = {.pid = thread->pid, .sp = sp};
    const struct call *parked = bpf_map_lookup_elem(&parked_calls, &key);
    if (!parked)
        return 0;
    park_call(thread);
    bpf_probe_read_kernel(&thread->call, sizeof(thread->call), parked);
    bpf_map_delete_elem(&parked_calls, &key);
    return report_allocation(thread, result, NMT_FLAG_MAYBE_COUNTED);
}
