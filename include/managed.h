/*
 * Frames that a runtime keeps off the native stack. They change at once, so a walker in BPF lists
 * them with each event, and the memo knows a stack only with the same ones.
 */
#pragma once

#include "records.h"

#define NMT_MAX_MANAGED_FRAMES 256
/* The frame is the outermost of those that one native frame runs, but which one is not known. */
#define NMT_SOME_ANCHOR 1

struct nmt_managed_frame {
    __u64 code;
    __u64 identity; /* differs for other code at the same address */
    __u32 position;
    /* Only for the outermost of those that one native frame runs: a place in it, above sp. */
    __u32 anchor;
};

#define NMT_INTERPRETER_READ_BYTES 216

/* Where CPython keeps things. Most members are offsets, in the structure that begins their name. */
struct nmt_interpreter_layout {
    __u64 interpreters; /* the address of the pointer to the first */
    __u16 interpreter_next;
    __u16 interpreter_threads;
    __u8 thread_next;
    __u8 thread_id;
    __u8 thread_frame;
    __u8 has_calls; /* thread_frame leads to a record of the C call, on the stack, and that on */
    __u8 call_frame;
    __u8 call_previous;
    __u8 frame_previous;
    __u8 frame_code;
    __u8 frame_position;
    __u8 frame_owner;    /* 0 if every frame is an object, and has a C call of its own */
    __u8 frame_is_entry; /* 0 if a frame on the C stack marks each call instead */
    __u8 code_first_line;
    __u8 code_name;
    __u8 code_file;
    __u8 code_lines;
    __u8 code_first_traceable;
    __u8 code_instructions; /* 0 if a position is an index already */
    __u8 code_version;      /* 0 if it has no number of its own */
    __u8 ascii_bytes;       /* before the characters of a str */
    __u8 compact_bytes;
};

/* NMT_EVENT_CODE's detail. The bytes of a str or of a bytes object follow, from its start. */
enum nmt_code_part {
    NMT_CODE_NAME,
    NMT_CODE_FILE,
    NMT_CODE_LINES /* in pieces, of which old_size is the place */
};

#define NMT_CODE_PIECE_BYTES 4096
#define NMT_MAX_CODE_PIECES 32

/*
 * Where Go keeps things. Its frames' `code` is the instruction at which the goroutine goes on, and
 * then the return addresses on its stack.
 */
struct nmt_goroutine_layout {
    __s64 slot;        /* of a thread's g, from its thread pointer */
    __u64 slot_holder; /* unless 0, the address of that offset */
    __u16 thread_goroutine;
    __u8 frame_pointer;
};

enum nmt_walker_kind {
    NMT_WALKER_INTERPRETER,
    NMT_WALKER_GOROUTINES
};

/* One for each process that has such frames. A fork copies it, and an exec ends it. */
struct nmt_walker {
    __u16 kind;
    __u16 most_frames;
    __u32 serial;     /* a new one has all code described again */
    __u32 code_epoch; /* changes when any code ends; 0 unless a probe sees to that */
    union {
        struct nmt_interpreter_layout interpreter;
        struct nmt_goroutine_layout goroutines;
    };
};
