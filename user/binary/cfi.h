/* Call frame information, reduced to what it takes to find a frame's caller. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "records.h"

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

/* False if `cfi` does not cover the address, or in a way that cannot be reduced. */
bool nmt_cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct nmt_unwind_rule *rule);

/* The rule for code that keeps rbp as a frame pointer. */
struct nmt_unwind_rule nmt_cfi_frame_pointer_rule(void);

/* Whether `table`, the .eh_frame_hdr at `table_address` or NULL, lists a function at `address`. */
bool nmt_cfi_starts_function(const Elf_Data *table, uint64_t table_address, uint64_t address);
