/* The frames of a CPython thread, and the names and lines of their code. */
#pragma once

#include "walk.bpf.h"

#define MAX_SEARCH_STEPS 2048
/* A thread that runs no Python looks only at the newest states, but for now and then. */
#define PATIENCE 8
#define NEWEST_STEPS 4
#define SEARCH_PERIOD 64
#define THREAD_BYTES 184
#define FRAME_BYTES 80
#define ONE_FRAME_WORDS 16
#define COPIED_WORDS 256
#define WINDOW_BYTES ((COPIED_WORDS - ONE_FRAME_WORDS) * sizeof(__u64))
#define RECENT_CODES 240
#define FRAME_OBJECT_BYTES 112
#define OWNED_BY_THREAD 0
#define OWNED_BY_GENERATOR 1
#define OWNED_BY_OBJECT 2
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

struct recent_code {
    __u64 address;
    __u64 identity;
    __u32 epoch;
    __s32 first_position;
};

/* What spares a thread most reads of its frames and their code. */
struct copies {
    __u64 stack_pointer;
    __u64 code; /* these four of the frame at hand, for which the BPF stack has no room */
    __u64 position;
    __u8 owner;
    __u8 is_entry;
    __u64 window_start; /* the addresses of the words after those of one frame */
    __u64 window_end;
    __u64 words[COPIED_WORDS];
    struct recent_code recent[RECENT_CODES];
};

_Static_assert(sizeof(struct copies) <= MAX_STORAGE_BYTES, "too large for task storage");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct copies);
} frame_copies SEC(".maps");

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
    struct walk *walk = own_storage(&walks);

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

static __always_inline void forget_code(__u32 pid)
{
    struct nmt_walker *walker = bpf_map_lookup_elem(&walkers, &pid);

    if (walker && walker->code_epoch)
        __sync_fetch_and_add(&walker->code_epoch, 2);
}

/* While a probe tells of each code object that ends, an address is enough to know one again. */
static __always_inline const struct recent_code *find_code(struct walk *walk, struct copies *copies)
{
    __u64 index = (copies->code * 0x9e3779b97f4a7c15ULL >> 32) * RECENT_CODES >> 32;

    barrier_var(index);
    if (index >= RECENT_CODES)
        return NULL;
    struct recent_code *code = &copies->recent[index];
    if (code->address == copies->code && code->epoch && !heap_stopped &&
        code->epoch == walk->walker.code_epoch)
        return code;
    if (!read_words(walk, copies->code, NMT_INTERPRETER_READ_BYTES))
        return NULL;
    code->address = copies->code;
    code->epoch = walk->walker.code_epoch;
    code->first_position = bytes_at(walk, walk->walker.interpreter.code_first_traceable);
    code->identity = identity_of(walk, code->address);
    return code;
}

/* A frame that has not reached its first line is left out, as tracebacks leave it out. */
static __always_inline void add_code(struct walk *walk, struct copies *copies)
{
    const struct recent_code *code = find_code(walk, copies);
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;
    __s64 position = copies->position;

    if (!code)
        return;
    if (layout->code_instructions) {
        position = (__s64)(position - code->address - layout->code_instructions) >> 1;
        if (copies->owner != OWNED_BY_GENERATOR && position < code->first_position)
            return;
    }
    add_frame(walk, code->address, code->identity, position);
}

/* The frames so far are run by the native frame that `address` lies in, if it is not 0. */
static __always_inline void end_call(struct walk *walk, const struct copies *copies, __u64 address)
{
    struct nmt_managed_frame *last = frame_at(walk, walk->count - 1);
    __u64 above = address - copies->stack_pointer;

    if (!walk->count || last->anchor)
        return;
    last->anchor =
        address && above > NMT_SOME_ANCHOR && above <= 0xffffffff ? above : NMT_SOME_ANCHOR;
    walk->hash = mix(walk->hash, last->anchor);
}

/* A thread's frames lie one above the other, and a read of many costs little more than of one. */
static __always_inline void load_window_below(struct copies *copies, __u64 end, __u64 wanted)
{
    __u64 bytes = end - (wanted & ~(NMT_PAGE_SIZE - 1));

    barrier_var(bytes);
    if (bytes > WINDOW_BYTES)
        bytes = WINDOW_BYTES;
    copies->window_start = end - bytes;
    copies->window_end = end;
    if (bpf_probe_read_user(&copies->words[ONE_FRAME_WORDS], bytes, (void *)copies->window_start))
        copies->window_end = 0;
}

static __always_inline int is_in_window(const struct copies *copies, __u64 frame)
{
    return frame >= copies->window_start && frame + FRAME_BYTES <= copies->window_end;
}

static __always_inline __u64 member_at(const struct copies *copies, __u64 first_word, __u8 offset)
{
    __u64 index = first_word + offset / 8;

    barrier_var(index);
    return copies->words[index & (COPIED_WORDS - 1)] >> offset % 8 * 8;
}

/* Returns whether there are more. */
static __always_inline int step_frame(struct walk *walk, struct copies *copies)
{
    const struct nmt_interpreter_layout *layout = &walk->walker.interpreter;
    __u64 frame = walk->next;
    __u64 at =
        is_in_window(copies, frame) ? ONE_FRAME_WORDS + (frame - copies->window_start) / 8 : 0;

    if (!at && (!frame || bpf_probe_read_user(
                              copies->words, layout->frame_owner ? FRAME_BYTES : FRAME_OBJECT_BYTES,
                              (void *)frame)))
        return 0;
    copies->owner =
        layout->frame_owner ? member_at(copies, at, layout->frame_owner) : OWNED_BY_OBJECT;
    walk->next = member_at(copies, at, layout->frame_previous);
    if (copies->owner >= OWNED_BY_C_STACK && !layout->frame_is_entry) {
        end_call(walk, copies, frame);
        return 1;
    }
    copies->is_entry = layout->frame_is_entry ? member_at(copies, at, layout->frame_is_entry) : 0;
    /* The low bits of the pointer to the code may be a tag. */
    copies->code = member_at(copies, at, layout->frame_code) & ~7ULL;
    copies->position = member_at(copies, at, layout->frame_position);
    if (copies->owner == OWNED_BY_THREAD && frame - walk->next < WINDOW_BYTES / 2 &&
        !is_in_window(copies, walk->next))
        load_window_below(copies, frame, walk->next);
    add_code(walk, copies);
    if (!layout->frame_owner) {
        end_call(walk, copies, 0);
    } else if (copies->is_entry) {
        end_call(walk, copies, walk->outer);
        walk->outer = read_words(walk, walk->outer, 24) ? word_at(walk, layout->call_previous) : 0;
    }
    return 1;
}

/* Passed to each step, as looking them up again would cost as much as the step. */
struct storages {
    struct walk *walk;
    struct copies *copies;
};

static long walk_step(__u64 index, const struct storages *own)
{
    return own->walk->count >= own->walk->walker.most_frames || !step_frame(own->walk, own->copies);
}

static __always_inline void walk_interpreter(struct walk *walk)
{
    find_first_frame(walk);
    if (!walk->next)
        return;
    struct copies *copies = ensure_own_storage(&frame_copies);
    const struct thread *thread = own_storage(&threads);

    if (!thread || !copies)
        return;
    walk->last_text = copies->window_end = 0;
    copies->stack_pointer = thread->stack.registers[NMT_REG_SP];
    bpf_loop(2 * NMT_MAX_MANAGED_FRAMES, walk_step, &(struct storages){walk, copies}, 0);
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
