/* The frames of a CPython thread, and the names and lines of their code. */
#pragma once

#include "walk.bpf.h"

#define MAX_SEARCH_STEPS 2048
/* A thread that runs no Python looks only at the newest states, but for now and then. */
#define PATIENCE 8
#define NEWEST_STEPS 4
#define SEARCH_PERIOD 64
#define THREAD_BYTES 184
#define FRAME_BYTES 72
#define FRAME_OBJECT_BYTES 112
#define OWNED_BY_GENERATOR 1
#define OWNED_BY_C_STACK 3
#define OBJECT_LENGTH 16
#define STR_STATE 32
#define STR_IS_ASCII 0x40
#define BYTES_HEADER 32

struct code_key {
    __u64 identity;
    __u32 pid;
    __u32 serial;
};

/* Code that user space has been told of. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, struct code_key);
    __type(value, __u32);
} known_code SEC(".maps");

static __always_inline __u64 own_thread_id(void)
{
    return bpf_get_current_task_btf()->thread.fsbase;
}

/* Reads a thread state. If it is this thread's and runs something, leaves that in `next`. */
static __always_inline int enter_state(struct walk *walk, __u64 state)
{
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;

    walk->base = 0;
    if (!read_words(walk, state, THREAD_BYTES))
        return 0;
    walk->base = word_at(walk, layout->thread_next);
    if (word_at(walk, layout->thread_id) != own_thread_id())
        return 0;
    walk->owner = state;
    walk->next = walk->outer = word_at(walk, layout->thread_frame);
    if (layout->has_calls)
        walk->next = read_words(walk, walk->next, 24) ? word_at(walk, layout->call_frame) : 0;
    return walk->next != 0;
}

/* `base` is the next thread state, and last_text the next interpreter. Returns 1 to stop. */
static long search_step(__u64 index, void *unused)
{
    struct walk *walk = bpf_task_storage_get(&walks, bpf_get_current_task_btf(), 0, 0);

    if (!walk)
        return 1;
    if (walk->base)
        return enter_state(walk, walk->base);
    __u64 interpreter = walk->last_text;
    if (!interpreter ||
        !read_words(walk, interpreter + walk->walker.interpreter.interpreter_threads, 8))
        return 1;
    walk->base = walk->words[0];
    read_words(walk, interpreter + walk->walker.interpreter.interpreter_next, 8);
    walk->last_text = walk->words[0];
    return 0;
}

/* The id of a thread state is pthread_self(), which is the thread pointer in glibc and musl. */
static __always_inline void find_first_frame(struct walk *walk)
{
    walk->next = 0;
    if (enter_state(walk, walk->owner) ||
        !read_words(walk, walk->walker.interpreter.interpreters, 8))
        return;
    walk->base = 0;
    walk->last_text = walk->words[0];
    bpf_loop(walk->misses < PATIENCE || walk->misses % SEARCH_PERIOD == 0 ? MAX_SEARCH_STEPS
                                                                          : NEWEST_STEPS,
             search_step, NULL, 0);
    walk->misses = walk->next ? 0 : walk->misses + 1;
}

static __always_inline __u64 hash_of_text(struct walk *walk, __u64 str)
{
    __u64 hash = 0;

    __builtin_memset(walk->text, 0, sizeof(walk->text));
    bpf_probe_read_user_str(walk->text, sizeof(walk->text),
                            (void *)(str + walk->walker.interpreter.ascii_bytes));
#pragma clang loop unroll(disable)
    for (__u32 i = 0; i < sizeof(walk->text) / 8 && walk->text[i]; i++)
        hash = mix(hash, walk->text[i]);
    return hash;
}

/*
 * Of the code object that has been read. Code that is made in a loop gets the very addresses of the
 * last, so without a number of its own only the text of its names tells it apart.
 */
static __always_inline __u64 identity_of(struct walk *walk, __u64 code)
{
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;
    __u32 version = layout->code_version ? bytes_at(walk, layout->code_version) : 0;

    walk->base = mix(mix(code, word_at(walk, layout->code_lines)),
                     bytes_at(walk, layout->code_first_line) << 32 | version);
    if (version)
        return walk->base;
    if (walk->last_text != word_at(walk, layout->code_file)) {
        walk->last_text = word_at(walk, layout->code_file);
        walk->last_text_hash = hash_of_text(walk, walk->last_text);
    }
    walk->base = mix(mix(walk->base, walk->last_text_hash), walk->words[OBJECT_LENGTH / 8]);
    return mix(walk->base, hash_of_text(walk, word_at(walk, layout->code_name)));
}

/* A frame that has not reached its first line is left out, as tracebacks leave it out. */
static __always_inline void add_code(struct walk *walk, __u64 code, __u64 position,
                                     __u32 is_generator)
{
    if (!read_words(walk, code, NMT_INTERPRETER_READ_BYTES))
        return;
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;

    if (layout->code_instructions) {
        position = (__s64)(position - code - layout->code_instructions) >> 1;
        if (!is_generator && (__s64)position < (int)bytes_at(walk, layout->code_first_traceable))
            return;
    }
    struct nmt_managed_frame *frame = frame_at(walk, walk->count++);
    *frame = (struct nmt_managed_frame){.code = code, .position = position};
    frame->identity = identity_of(walk, code);
    walk->hash = mix(mix(walk->hash, frame->identity), frame->position);
}

/* The frames so far are run by the native frame that `address` lies in, if it is not 0. */
static __always_inline void end_call(struct walk *walk, const struct thread *thread, __u64 address)
{
    struct nmt_managed_frame *last = frame_at(walk, walk->count - 1);
    __u64 above = address - thread->stack.registers[NMT_REG_SP];

    if (!walk->count || last->anchor)
        return;
    last->anchor =
        address && above > NMT_SOME_ANCHOR && above <= 0xffffffff ? above : NMT_SOME_ANCHOR;
    walk->hash = mix(walk->hash, last->anchor);
}

/* Returns whether there are more. */
static __always_inline int step_frame(struct walk *walk, const struct thread *thread)
{
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;
    __u64 frame = walk->next;

    if (!read_words(walk, frame, layout->frame_owner ? FRAME_BYTES + 8 : FRAME_OBJECT_BYTES))
        return 0;
    __u8 owner = layout->frame_owner ? bytes_at(walk, layout->frame_owner) : 0;
    walk->next = word_at(walk, layout->frame_previous);
    if (owner >= OWNED_BY_C_STACK && !layout->frame_is_entry) {
        end_call(walk, thread, frame);
        return 1;
    }
    __u8 is_entry = layout->frame_is_entry ? bytes_at(walk, layout->frame_is_entry) : 0;
    /* The low bits of the pointer to the code may be a tag. */
    add_code(walk, word_at(walk, layout->frame_code) & ~7ULL, word_at(walk, layout->frame_position),
             owner == OWNED_BY_GENERATOR);
    if (!layout->frame_owner) {
        end_call(walk, thread, 0);
    } else if (is_entry) {
        end_call(walk, thread, walk->outer);
        walk->outer = read_words(walk, walk->outer, 24) ? word_at(walk, layout->call_previous) : 0;
    }
    return 1;
}

static long walk_step(__u64 index, void *unused)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct walk *walk = bpf_task_storage_get(&walks, task, 0, 0);
    const struct thread *thread = bpf_task_storage_get(&threads, task, 0, 0);

    return !walk || !thread || walk->count >= walk->walker.most_frames || !step_frame(walk, thread);
}

static __always_inline void walk_interpreter(struct walk *walk)
{
    find_first_frame(walk);
    walk->last_text = 0;
    if (walk->next)
        bpf_loop(2 * NMT_MAX_MANAGED_FRAMES, walk_step, NULL, 0);
}

/* Sends `bytes` from walk->base, with the event in thread->text. */
static __always_inline int send_part(struct thread *thread, const struct walk *walk, __u64 bytes)
{
    barrier_var(bytes);
    if (bytes > NMT_CODE_PIECE_BYTES)
        bytes = NMT_CODE_PIECE_BYTES;
    return !bpf_probe_read_user(thread->text.bytes, bytes, (void *)walk->base) &&
           !bpf_ringbuf_output(&ring, &thread->text, sizeof(struct nmt_event) + bytes,
                               BPF_RB_NO_WAKEUP);
}

static __always_inline int send_str(struct thread *thread, struct walk *walk, __u32 part,
                                    __u8 member)
{
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;

    thread->text.event.detail = part;
    walk->base = word_at(walk, member);
    bpf_probe_read_user(walk->text, STR_STATE + 8, (void *)walk->base);
    __u64 state = walk->text[STR_STATE / 8];
    return send_part(thread, walk,
                     (state & STR_IS_ASCII ? layout->ascii_bytes : layout->compact_bytes) +
                         walk->text[OBJECT_LENGTH / 8] * (state >> 2 & 7));
}

static __always_inline int send_lines(struct thread *thread, struct walk *walk)
{
    struct nmt_event *event = &thread->text.event;

    event->detail = NMT_CODE_LINES;
    walk->base = word_at(walk, walk->walker.interpreter.code_lines);
    walk->next = BYTES_HEADER + read_user_word(thread, walk->base + OBJECT_LENGTH);
#pragma clang loop unroll(disable)
    for (int piece = 0; piece < NMT_MAX_CODE_PIECES && event->old_size < walk->next; piece++) {
        if (!send_part(thread, walk, walk->next - event->old_size))
            return 0;
        event->old_size += NMT_CODE_PIECE_BYTES;
        walk->base += NMT_CODE_PIECE_BYTES;
    }
    return 1;
}

/* The code may be freed before user space could read it, so it is sent while its frame holds it. */
__noinline int describe_code(struct thread *thread, struct walk *walk, __u32 index)
{
    if (!thread || !walk)
        return 0;
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;
    struct code_key key = {frame_at(walk, index)->identity, thread->pid, walk->walker.serial};

    if (bpf_map_lookup_elem(&known_code, &key) ||
        !read_words(walk, frame_at(walk, index)->code, NMT_INTERPRETER_READ_BYTES))
        return 0;
    __builtin_memset(&thread->text.event, 0, sizeof(thread->text.event));
    thread->text.event.type = NMT_EVENT_CODE;
    thread->text.event.pid = thread->pid;
    thread->text.event.tid = thread->tid;
    thread->text.event.time = thread->event.time;
    thread->text.event.address = key.identity;
    thread->text.event.size = (__u32)bytes_at(walk, layout->code_first_line);
    if (send_str(thread, walk, NMT_CODE_NAME, layout->code_name) &&
        send_str(thread, walk, NMT_CODE_FILE, layout->code_file) && send_lines(thread, walk))
        bpf_map_update_elem(&known_code, &key, &key.pid, BPF_ANY);
    return 0;
}
