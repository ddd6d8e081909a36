/*
 * Walks a copied stack frame by frame, and lists the registers and words that the result depends
 * on, in the order it needed them. Any stack with the same values there unwinds the same way,
 * which is what the kernel-side memo relies on.
 */
#pragma once

#include "base/usage.h"
#include "runtime/hotspot/java_frames.h"

#define NMT_MAX_DEPTH 256
/* Frames that may be dropped from the inner end of a stack before its depth starts to count. */
#define NMT_MAX_TRIMMED 32
#define NMT_MAX_DEPENDENCIES (5 * (NMT_MAX_DEPTH + NMT_MAX_TRIMMED))

/* A register of the frame being left. It is only read, and depended on, if it is used. */
struct nmt_unwind_value {
    enum {
        NMT_VALUE_UNKNOWN,
        NMT_VALUE_CERTAIN,
        NMT_VALUE_IN_REGISTER,
        NMT_VALUE_ON_STACK
    } state;
    uint64_t value; /* the value, the register's number or the word's address */
};

struct nmt_unwinder {
    struct nmt_frames *frames;
    const GArray *code;
    const struct nmt_stack_copy *copy;
    struct nmt_java_frames *java;
    const struct nmt_frame *frame;
    const struct nmt_unwind_rule *rule; /* to leave it by; NULL if `end` says why there is none */
    /* The frames that it is inlined into, which come before the rule applies. */
    const struct nmt_frame *const *outer;
    unsigned outer_count;
    bool came_from_other_module;
    bool passed_main;
    struct nmt_unwind_value registers[NMT_REG_COUNT];

    enum nmt_stack_end end; /* once nmt_unwinder_next has returned NULL */
    bool repeatable;        /* the dependencies tell the whole story */
    unsigned dependency_count;
    struct nmt_memo_word dependencies[NMT_MAX_DEPENDENCIES];
};

/* Returns the innermost frame. `copy` must be followed by its bytes. `java` may be NULL. */
const struct nmt_frame *nmt_unwinder_start(struct nmt_unwinder *unwinder, struct nmt_frames *frames,
                                           struct nmt_java_frames *java, const GArray *code,
                                           const struct nmt_stack_copy *copy,
                                           bool at_return_address);

/* Returns the caller of the last frame, or NULL. */
const struct nmt_frame *nmt_unwinder_next(struct nmt_unwinder *unwinder);
