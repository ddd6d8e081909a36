#include "arch/frames.h"

#include <string.h>

const int nmt_dwarf_register_numbers[NMT_REG_COUNT] = {
    [NMT_REG_IP] = 16,  [NMT_REG_SP] = 7,   [NMT_REG_BP] = 6,   [NMT_REG_BX] = 3,
    [NMT_REG_R12] = 12, [NMT_REG_R13] = 13, [NMT_REG_R14] = 14, [NMT_REG_R15] = 15};

struct nmt_unwind_rule nmt_frame_pointer_rule(void)
{
    struct nmt_unwind_rule rule = {
        .kind = NMT_RULE_CALLER,
        .cfa_base = NMT_REG_BP,
        .cfa_offset = 16,
        .saved = {[NMT_REG_IP] = {.how = NMT_SAVED_AT_CFA, .offset = -8},
                  [NMT_REG_BP] = {.how = NMT_SAVED_AT_CFA, .offset = -16}}};

    for (unsigned reg = NMT_REG_BX; reg < NMT_REG_COUNT; reg++)
        rule.saved[reg].how = NMT_SAVED_UNKNOWN;
    return rule;
}

bool nmt_code_returns_from_signal(const uint8_t code[NMT_SIGNAL_RETURN_BYTES])
{
    /* mov $15, %rax; syscall. Some assemblers choose the shorter move to %eax. */
    static const uint8_t to_rax[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
    static const uint8_t to_eax[] = {0xb8, 15, 0, 0, 0, 0x0f, 0x05};

    return memcmp(code, to_rax, sizeof(to_rax)) == 0 || memcmp(code, to_eax, sizeof(to_eax)) == 0;
}
