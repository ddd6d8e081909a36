/* The frames of a goroutine whose thread has left its stack, to call C or to run the runtime. */
#pragma once

#include "walk.bpf.h"

/* Of a g, in every release. */
#define G_BYTES 112
#define G_STACK_START 0
#define G_STACK_END 8
#define G_THREAD 48
#define G_STACK_POINTER 56
#define G_NEXT_INSTRUCTION 64

static __always_inline __u64 read_word(struct walk *walk, __u64 address)
{
    return read_words(walk, address, sizeof(__u64)) ? walk->words[0] : 0;
}

/* `next` is the frame pointer, which must rise within the stack from `base` to `outer`. */
__noinline int walk_goroutine_frame(struct walk *walk)
{
    if (!walk || walk->next < walk->base || walk->next >= walk->outer ||
        walk->count >= walk->walker.most_frames || !read_words(walk, walk->next, 2 * sizeof(__u64)))
        return 0;
    add_frame(walk, walk->words[1], walk->words[1], 0);
    walk->base = walk->next + 2 * sizeof(__u64);
    walk->next = walk->words[0];
    return 1;
}

/* Returns 0 while the thread is on the goroutine's own stack, or has none. */
static __always_inline __u64 waiting_goroutine(struct walk *walk)
{
    const struct nmt_goroutine_layout *layout = &walk->walker.goroutines;
    __u64 slot = layout->slot_holder ? read_word(walk, layout->slot_holder) : layout->slot;
    __u64 running = slot ? read_word(walk, bpf_get_current_task_btf()->thread.fsbase + slot) : 0;
    __u64 thread = running ? read_word(walk, running + G_THREAD) : 0;
    __u64 goroutine = thread ? read_word(walk, thread + layout->thread_goroutine) : 0;

    return goroutine == running ? 0 : goroutine;
}

static __always_inline int walk_goroutine(struct walk *walk)
{
    if (!read_words(walk, waiting_goroutine(walk), G_BYTES))
        return 0;
    walk->base = word_at(walk, G_STACK_POINTER);
    walk->outer = word_at(walk, G_STACK_END);
    walk->next = word_at(walk, walk->walker.goroutines.frame_pointer);
    if (walk->base < word_at(walk, G_STACK_START) || walk->base >= walk->outer)
        return 0;
    add_frame(walk, word_at(walk, G_NEXT_INSTRUCTION), word_at(walk, G_NEXT_INSTRUCTION), 0);
    /* In some releases the function that left has a frame, which leads to its caller already. */
    if (walk->next != walk->base) {
        if (!read_words(walk, walk->base, sizeof(__u64)))
            return 0;
        add_frame(walk, walk->words[0], walk->words[0], 0);
    }
#pragma clang loop unroll(disable)
    for (int i = 0; i < NMT_MAX_MANAGED_FRAMES - 2; i++)
        if (!walk_goroutine_frame(walk))
            break;
    return 0;
}
