/* What the BPF programs and user space exchange: ring records, map values and probe cookies. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#include "machine.h"

#define NMT_COMM_SIZE 16
#define NMT_MAX_PROCESSES 32768
/* Level pages reports one page in this many. */
#define NMT_FAULT_SAMPLE_PERIOD 16

enum nmt_event_type {
    NMT_EVENT_FREE,       /* address; the record ends there */
    NMT_EVENT_ALLOC,      /* address, size; old_address if it replaces a block */
    NMT_EVENT_ARENA,      /* address: a runtime's arena is about to grow, or without a tag to end */
    NMT_EVENT_NOTE,       /* address, size: the two registers of NMT_PROBE_NOTE; with a stack */
    NMT_EVENT_CODE,       /* address = a managed frame's identity; see enum nmt_code_part */
    NMT_EVENT_RELEASE,    /* old_address: a realloc that only freed */
    NMT_EVENT_BULK_FREE,  /* blocks changed unseen; detail = the cookie's `syscall` */
    NMT_EVENT_CODE_FREED, /* a runtime frees the code at address, or with 0 some methods */
    NMT_EVENT_MMAP,       /* address, size, detail = prot, map_flags, file_offset */
    NMT_EVENT_MUNMAP,     /* address, size */
    NMT_EVENT_MREMAP,     /* address, size, old_address, old_size, map_flags */
    NMT_EVENT_MPROTECT,   /* address, size, detail = prot */
    NMT_EVENT_MADVISE,    /* address, size, detail = advice */
    NMT_EVENT_BRK,        /* the break moved from old_address to address */
    NMT_EVENT_FAULT,      /* address; with a size, a range that a call populated */
    NMT_EVENT_FILE,       /* address = inode; the path follows; precedes its MMAP or EXEC */
    NMT_EVENT_THREAD_NAME, /* the name follows; precedes the thread's first event under it */
    NMT_EVENT_THREAD_EXIT,
    NMT_EVENT_FORK,    /* detail = the child's pid */
    NMT_EVENT_STARTED, /* the child of a held FORK is about to run; entered = that event's time */
    NMT_EVENT_EXEC,    /* address, size: the program's code; detail = 1 if not the first thread */
    NMT_EVENT_OTHER_EXEC, /* a process that is not traced called exec; the record ends as FREE's */
    NMT_EVENT_EXITING,    /* the process is about to exit and still has its memory */
    NMT_EVENT_EXIT,       /* detail = wait status, size = peak RSS, old_size = last RSS or 0 */
    NMT_EVENT_LIBRARIES,  /* the dynamic linker changed its list */
    NMT_EVENT_WAKE,       /* says nothing but that the events before it cannot wait */
    /* These end as FREE's record does, and also come from children that are not followed. */
    NMT_EVENT_RETURNS_UNSAFE, /* a return probe could kill it; address = 1 if one is about to */
    NMT_EVENT_CODE_REPLACED,  /* other memory took the place of probed code; address = its inode */
    /* User space makes these itself, to keep their place among a process's events. */
    NMT_EVENT_LOSS,   /* size = how many events there was no room for */
    NMT_EVENT_READING /* the tables have caught up with the reading whose ticket is the address */
};

enum nmt_event_flag {
    NMT_FLAG_STACK_COPY = 1 << 0,    /* a struct nmt_stack_copy follows */
    NMT_FLAG_IN_ALLOCATOR = 1 << 1,  /* made inside an allocator call, whose stack it carries */
    NMT_FLAG_HELD = 1 << 2,          /* the process was sent SIGSTOP and waits for the tracer */
    NMT_FLAG_MAYBE_COUNTED = 1 << 3, /* an inner call may have reported this block already */
    NMT_FLAG_SHARES_MEMORY = 1 << 4, /* FORK: vfork */
    NMT_FLAG_SAMPLED = 1 << 5,       /* FAULT: a sampled page, not just the first of its 2 MiB */
    NMT_FLAG_AT_CALLER = 1 << 6,     /* the stack starts at a return address, not at the event */
    NMT_FLAG_OOM_KILLED = 1 << 7,    /* EXIT */
    NMT_FLAG_PRIVILEGED = 1 << 8,    /* EXEC: set-user-ID or the like, which ends perf events */
    NMT_FLAG_OVERWRITES = 1 << 9,    /* FAULT: a write to a page that is there, as to a parent's */
};

/* Pids and tids are those of the tracer's PID namespace; times are CLOCK_MONOTONIC ns. */
struct nmt_event {
    __u8 type;
    __u8 tag; /* a runtime's for this block, mapping or arena, plus one; else 0 */
    __u16 flags;
    __u32 pid;
    __u32 tid;
    __u16 traps;         /* probes that the thread hit since its last event */
    __u16 stepped_traps; /* those of them that the kernel had to single-step */
    __u64 time;
    __u64 address;

    __u64 size;
    __u64 old_address;
    __u64 entered; /* when the call began */
    __u64 caller;
    __u32 stack_id; /* from the stack memo; 0 if it did not know the stack */
    __u32 detail;
    union {
        __u64 old_size;
        __u64 file_offset;
        __u64 tagged_size; /* what the runtime was asked for along with the tag, or 0 */
    };
    __u32 map_flags;
    __u32 released_pages; /* by how much a mapping call lowered RSS */
};

#define NMT_FREE_RECORD_SIZE __builtin_offsetof(struct nmt_event, size)

/*
 * The stack memo is a trie over the words that unwinds have read. A node lists the next words to
 * compare. Where one differs, the key {node id, index, actual value} leads on; past the last one,
 * {node id, count, 0} does. A root has the key {process's memo_root, NMT_MEMO_ROOT + class, ip}.
 * Nodes never change, so BPF needs no lock to read them.
 */
#define NMT_MEMO_NODE_WORDS 15
#define NMT_MEMO_NODES 65536
#define NMT_MEMO_ROOT 0x100
#define NMT_MEMO_WINDOW 6144

struct nmt_memo_key {
    __u32 parent;
    __u32 index;
    __u64 value;
};

enum nmt_memo_word_flag {
    NMT_WORD_REGISTER = 1 << 0, /* offset is an enum nmt_register, not bytes above sp */
    NMT_WORD_RELATIVE = 1 << 1, /* compared less sp, so that threads share the node */
};

struct nmt_memo_word {
    __u64 value;
    __u32 offset;
    __u16 flags;
    __u16 reach; /* bytes to read from here, so that one read serves the words that follow too */
};

struct nmt_memo_node {
    __u32 id;
    __u32 stack_id; /* 0 if more words follow in another node */
    __u32 count;
    __u32 unused;
    struct nmt_memo_word words[NMT_MEMO_NODE_WORDS];
};

/* Stacks of different classes are trimmed differently, so they never share a memo root. */
enum nmt_stack_class {
    NMT_STACK_AT_CALLER,
    NMT_STACK_AT_SYSCALL,
    NMT_STACK_AT_FAULT
};

#define NMT_STACK_CHUNK 1024
/* With its alignment, a copy of this size spans at most the 64 pages of missing_pages. */
#define NMT_MAX_STACK_BYTES (248 * 1024)

/* Followed by `length` bytes of stack from `base`, and then by its struct nmt_managed_frame. */
struct nmt_stack_copy {
    __u64 registers[NMT_REG_COUNT];
    __u64 base;
    __u64 missing_pages; /* bit n: the nth page from base was not in memory */
    __u32 length;
    __u16 managed_count;
    __u16 memo_position;           /* words compared before the memo gave up */
    struct nmt_memo_key memo_miss; /* the node it lacked; parent 0 if none can be added */
};

/* A path is sent as NUL-terminated components, last first. */
#define NMT_PATH_BYTES 1024

struct nmt_traced_process {
    __u64 lost_events;
    /* The times of the last NMT_EVENT_CODE_FREED with an address, and without. */
    __u64 code_freed_at;
    __u64 methods_freed_at;
    __u64 last_rss;  /* taken as it began to die, for kernels that report an exit without it */
    __u64 held_fork; /* the time of its FORK, until it has been held in turn */
    __u32 memo_root; /* renewed whenever code is mapped, which drops what was remembered */
    __u32 releases;  /* calls that gave pages back, so that a new first fault is reported */
    __u32 dormant;   /* until it execs, it runs nmtrace's code or its vfork parent's */
    __u32 exited;
    __u32 has_high_signal_stack; /* some thread's alternate stack lies above its own */
    __u32 unused;
};

/* Why BPF stopped a process with SIGSTOP. */
enum nmt_hold_reason {
    NMT_HOLD_PLACING, /* our own child waits for probes, or for its last reading */
    NMT_HOLD_RETURNS, /* it would die if it went on with return probes in place */
    NMT_HOLD_COPY     /* it would die of the breakpoints in a copy of its code */
};

#define NMT_MAX_HOLDS 1024

/* Keyed by the time at which it began. */
struct nmt_hold {
    __u32 pid;
    __u32 tid;
    __u64 reason;
    /*
     * NMT_HOLD_COPY: the range that was replaced, and the part of a file that it used to
     * map. An exec or an exit empties the range.
     */
    __u64 start;
    __u64 end;
    __u64 inode;
    __u64 offset;
};

/* What BPF, the tracer and its guard tell each other. */
struct nmt_guard_state {
    __u32 guarded;        /* a guard runs, so every hold will end; none begins otherwise */
    __u32 own_child;      /* the pid that NMT_HOLD_PLACING is for, or 0 */
    __u32 holds_at_exit;  /* even a child that could notice, for the census */
    __u32 tracer_is_late; /* it let a hold expire, so its child is not held until it is back */
    __u32 holds_begun;
    __u32 holds_ended;
    __u32 return_probes;  /* links that have some, counted from before placing to after removal */
    __u32 links_changing; /* being placed or removed, which SIGKILL can leave half done */
};

#define NMT_BURST_MARKS 4096

/* What BPF and the thread that runs the bursts of level sampled tell each other. */
struct nmt_burst_state {
    __u64 began; /* the latest burst */
    __u64 emulated_traps;
    __u64 stepped_traps;
    __u64 mapping_calls;
    __u64 walking_time;            /* of the stacks that have managed frames */
    __u8 was_hit[NMT_BURST_MARKS]; /* by a probe's mark */
};

/* The first and last probed offset of a file, by its inode number and size. */
struct nmt_probed_file_key {
    __u64 inode;
    __u64 size;
};

struct nmt_probed_span {
    __u64 first;
    __u64 last;
};

/* What happens when a process that is not traced calls exec. */
enum nmt_other_execs {
    NMT_OTHER_EXECS_IGNORED,
    NMT_OTHER_EXECS_ANNOUNCED,
    NMT_OTHER_EXECS_TRACED
};

enum nmt_probe_action {
    NMT_PROBE_ALLOCATE,
    NMT_PROBE_FREE,
    NMT_PROBE_BULK_FREE,
    NMT_PROBE_MAPPING, /* a libc wrapper of the system call `syscall` */
    NMT_PROBE_LONGJMP,
    NMT_PROBE_LIBRARIES,
    NMT_PROBE_EXITING,
    NMT_PROBE_RETURN_INSTRUCTION,
    NMT_PROBE_CALIBRATE,
    /* In a runtime. The block argument is the arena, or the compiled code. */
    NMT_PROBE_TAG_BLOCK,
    NMT_PROBE_TAG_MAPPING,
    NMT_PROBE_ARENA,
    NMT_PROBE_ARENA_END,
    NMT_PROBE_CODE_FREED,
    /* Its block and size arguments are as NMT_NOTED_REGISTER, or 0. It needs no return probe. */
    NMT_PROBE_NOTE,
    NMT_PROBE_CODE_ENDS /* an interpreter frees a code object; only its walker hears of that */
};

#define NMT_RESULT_REGISTER 7
#define NMT_NOTED_REGISTER(general_register) ((general_register) + 1)
#define NMT_NOTED_STACK_WORD(index) NMT_NOTED_REGISTER(NMT_GENERAL_REGISTERS + (index))

enum nmt_probe_flag {
    NMT_PROBE_STEPPED = 1 << 0,          /* the kernel single-steps the probed instruction */
    NMT_PROBE_BY_INSTRUCTION = 1 << 1,   /* returns are seen at `ret`, not by a return probe */
    NMT_PROBE_RESULT_IN_FIRST = 1 << 2,  /* stored through argument 1; at a tail call, is it */
    NMT_PROBE_RESIZES_IN_PLACE = 1 << 3, /* returns the real size, as xallocx does */
    NMT_PROBE_FREES_ON_ZERO = 1 << 4,    /* NULL for size 0 means that the old block is gone */
    NMT_PROBE_FREES_ON_FAILURE = 1 << 5,
    NMT_PROBE_RETURNS_STRING =
        1 << 6, /* the size is that of the result with its NUL, as strdup's */
};

/*
 * Tells the one entry program what it is attached to. Arguments are given as the register that
 * holds them at the probe: 1 to 6 for the argument registers, NMT_RESULT_REGISTER, or 0 for none.
 */
union nmt_probe_cookie {
    __u64 bits;
    struct {
        __u8 action;
        __u8 flags;
        __u8 size_argument;
        union {
            __u8 count_argument;
            __u8 tag_argument;
        };
        __u8 block_argument;
        __u8 pushed_bytes; /* by the function, before it reaches the probe */
        union {
            __u16 syscall;
            __u16 mark; /* in a burst: the same for all probes of a function */
        };
    };
};
