/*
 * Walks a copied stack frame by frame, and lists the registers and words that the result depends
 * on, in the order it needed them. Any stack with the same values there unwinds the same way,
 * which is what the kernel-side memo relies on.
 */
#pragma once

#include "base/usage.h"
#include "unwind/frames.h"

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

struct nmt_unwinder;

/* What a runtime has at one address of the code that it generated. */
struct nmt_step {
    const struct nmt_unwind_rule *rule; /* to leave the last frame; NULL if the code is unknown */
    const struct nmt_frame *const *frames; /* innermost first; each is inlined in the next */
    unsigned count;                        /* 0 if it has no name */
};

/* How a runtime steps the frames of its generated code. It is the first member of its state. */
struct nmt_stepper {
    /* Comes before each unwind, with the time of its event. */
    void (*begin)(struct nmt_stepper *stepper, uint64_t time);
    /* Returns false to end the stack, after nmt_unwinder_read_slot failed or nmt_unwinder_give_up.
     */
    bool (*step)(struct nmt_stepper *stepper, struct nmt_unwinder *unwinder, uint64_t ip,
                 bool after_call, struct nmt_step *step);
    /* Whether the kernel's memo is dropped whenever a step could change, and so may keep one. */
    bool (*may_be_remembered)(const struct nmt_stepper *stepper);
    /* The frames that it has given out are about to be freed. */
    void (*forget_frames)(struct nmt_stepper *stepper);
    void (*free)(struct nmt_stepper *stepper);
    /*
     * Optional, for code whose steps never change, but whose names do: the frames to show for
     * this one at the time given to `begin`, with no rule. It gets every frame, also those of a
     * remembered stack, and gives none only for one that it gave before as inlined.
     */
    struct nmt_step (*rename)(struct nmt_stepper *stepper, const GArray *code,
                              const struct nmt_frame *frame);
};

struct nmt_unwinder {
    struct nmt_frames *frames;
    const GArray *code;
    const struct nmt_stack_copy *copy;
    struct nmt_stepper *stepper;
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

/* Returns the innermost frame. `copy` must be followed by its bytes. `stepper` may be NULL. */
const struct nmt_frame *nmt_unwinder_start(struct nmt_unwinder *unwinder, struct nmt_frames *frames,
                                           struct nmt_stepper *stepper, const GArray *code,
                                           const struct nmt_stack_copy *copy,
                                           bool at_return_address);

/* Returns the caller of the last frame, or NULL. */
const struct nmt_frame *nmt_unwinder_next(struct nmt_unwinder *unwinder);

/* For a stepper: the word of the stack at a register of the current frame, plus `offset`. */
bool nmt_unwinder_read_slot(struct nmt_unwinder *unwinder, enum nmt_register base, int32_t offset,
                            uint64_t *word);
/* For a stepper that can no longer tell what was at the address. Returns false. */
bool nmt_unwinder_give_up(struct nmt_unwinder *unwinder);
