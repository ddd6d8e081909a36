#include "binary/cfi.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

/* Reads "register + offset", for a register that events carry. */
static bool read_based(const Dwarf_Op *op, uint8_t *base, int32_t *offset)
{
    bool extended = op->atom == DW_OP_bregx;
    Dwarf_Word number = extended ? op->number : (Dwarf_Word)(op->atom - DW_OP_breg0);

    if (!extended && (op->atom < DW_OP_breg0 || op->atom > DW_OP_breg31))
        return false;
    for (unsigned reg = NMT_REG_SP; reg < NMT_REG_COUNT; reg++) {
        if ((Dwarf_Word)nmt_dwarf_register_numbers[reg] == number) {
            *base = (uint8_t)reg;
            *offset = (int32_t)(extended ? op->number2 : op->number);
            return true;
        }
    }
    return false;
}

static bool read_cfa(Dwarf_Frame *frame, struct nmt_unwind_rule *rule)
{
    Dwarf_Op *ops;
    size_t count;

    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
        return false;
    rule->cfa_indirect = count == 2 && ops[1].atom == DW_OP_deref;
    return (count == 1 || rule->cfa_indirect) &&
           read_based(ops, &rule->cfa_base, &rule->cfa_offset);
}

static void read_saved(Dwarf_Frame *frame, unsigned reg, struct nmt_unwind_rule *rule)
{
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;

    rule->saved[reg].how = NMT_SAVED_UNKNOWN;
    if (dwarf_frame_register(frame, nmt_dwarf_register_numbers[reg], storage, &ops, &count) != 0)
        return;
    if (!count && reg != NMT_REG_IP) {
        rule->saved[reg].how = NMT_SAVED_UNCHANGED;
    } else if (!count && ops) {
        rule->kind = NMT_RULE_OUTERMOST;
    } else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
        if (ops[1].atom == DW_OP_plus_uconst) {
            rule->saved[reg].how = NMT_SAVED_AT_CFA;
            rule->saved[reg].offset = (int32_t)ops[1].number;
        } else if (read_based(&ops[1], &rule->saved[reg].base, &rule->saved[reg].offset)) {
            rule->saved[reg].how = NMT_SAVED_AT_REGISTER;
        }
    }
}

bool nmt_cfi_rule(Dwarf_CFI *cfi, uint64_t address, struct nmt_unwind_rule *rule)
{
    struct nmt_unwind_rule found = {.kind = NMT_RULE_CALLER};
    Dwarf_Frame *frame;

    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;
    dwarf_frame_info(frame, NULL, NULL, &found.signal_frame);
    for (unsigned reg = 0; reg < NMT_REG_COUNT; reg++)
        if (reg != NMT_REG_SP)
            read_saved(frame, reg, &found);
    bool usable = found.kind == NMT_RULE_OUTERMOST ||
                  (found.saved[NMT_REG_IP].how != NMT_SAVED_UNKNOWN && read_cfa(frame, &found));
    free(frame);
    if (usable)
        *rule = found;
    return usable;
}

static int compare_with_entry(const void *key, const void *entry)
{
    int32_t start;

    memcpy(&start, entry, sizeof(start));
    return NMT_COMPARE(*(const int64_t *)key, start);
}

bool nmt_cfi_starts_function(const Elf_Data *table, uint64_t table_address, uint64_t address)
{
    enum {
        HEADER_BYTES = 12,
        ENTRY_BYTES = 8
    };
    /* The version and encodings that every linker writes. */
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    int64_t relative = (int64_t)(address - table_address);

    return table && table->d_size > HEADER_BYTES &&
           memcmp(table->d_buf, usual, sizeof(usual)) == 0 &&
           bsearch(&relative, (const char *)table->d_buf + HEADER_BYTES,
                   (table->d_size - HEADER_BYTES) / ENTRY_BYTES, ENTRY_BYTES, compare_with_entry);
}
