/* How to get from a stack frame to its caller's, and what of that depends on the architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "records.h"

#define NMT_SIGNAL_RETURN_BYTES 16

enum nmt_saved_how {
    NMT_SAVED_UNCHANGED,
    NMT_SAVED_UNKNOWN,
    NMT_SAVED_AT_CFA,     /* in the word at CFA + offset */
    NMT_SAVED_AT_REGISTER /* in the word at base + offset */
};

enum nmt_rule_kind {
    NMT_RULE_NONE,
    NMT_RULE_CALLER,
    NMT_RULE_OUTERMOST /* a thread's entry point */
};

/* The CFA is the caller's stack pointer: cfa_base + cfa_offset, or the word stored there. */
struct nmt_unwind_rule {
    uint8_t kind;
    uint8_t cfa_base;
    bool cfa_indirect;
    bool signal_frame; /* the caller was interrupted, so its ip is no return address */
    int32_t cfa_offset;
    struct {
        uint8_t how;
        uint8_t base;
        int32_t offset;
    } saved[NMT_REG_COUNT];
};

/* DWARF's number for each enum nmt_register. */
extern const int nmt_dwarf_register_numbers[NMT_REG_COUNT];

/* The rule for code that keeps a frame pointer. */
struct nmt_unwind_rule nmt_frame_pointer_rule(void);

/* Whether the code begins by calling rt_sigreturn. */
bool nmt_code_returns_from_signal(const uint8_t code[NMT_SIGNAL_RETURN_BYTES]);
