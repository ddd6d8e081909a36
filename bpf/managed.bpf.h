/*
 * Running a process's walker (managed.h) for an event. The kernel allows eight calls within each
 * other, which leaves room for one more below these functions.
 */
#pragma once

#include "goroutines.bpf.h"
#include "interpreter.bpf.h"

/* A function of its own, so that the key's place on the BPF stack is free afterwards. */
static __always_inline const struct nmt_walker *walker_of(__u32 pid)
{
    return bpf_map_lookup_elem(&walkers, &pid);
}

/* Sets managed_hash and stack.managed_count, for the stack at stack.registers. */
__noinline int walk_managed(struct thread *thread)
{
    if (!thread)
        return 0;
    const struct nmt_walker *walker = walker_of(thread->pid);
    struct walk *walk = walker ? ensure_own_storage(&walks) : NULL;

    if (!walk)
        return 0;
    walk->walker = *walker;
    walk->hash = walk->count = 0;
    if (walk->walker.kind == NMT_WALKER_INTERPRETER)
        walk_interpreter(walk);
    else
        walk_goroutine(walk);
    thread->stack.managed_count = walk->count;
    thread->managed_hash = walk->hash;
    return 0;
}

/* Sends what user space needs to name the frames of a stack that it is about to get. */
__noinline int describe_managed(struct thread *thread)
{
    struct walk *walk = own_storage(&walks);

    if (!thread || !walk || walk->walker.kind != NMT_WALKER_INTERPRETER)
        return 0;
#pragma clang loop unroll(disable)
    for (__u32 i = 0; i < NMT_MAX_MANAGED_FRAMES && i < walk->count; i++)
        describe_code(thread, walk, i);
    return 0;
}

static __always_inline __u64 managed_bytes(const struct thread *thread)
{
    return thread->stack.managed_count * sizeof(struct nmt_managed_frame);
}

static __always_inline void copy_managed(const struct thread *thread, struct bpf_dynptr *record,
                                         __u32 offset)
{
    struct walk *walk = thread->stack.managed_count ? own_storage(&walks) : NULL;
    __u64 bytes = managed_bytes(thread);

    barrier_var(bytes);
    if (walk && bytes <= sizeof(walk->frames))
        bpf_dynptr_write(record, offset, walk->frames, bytes, 0);
}
