/* The general-purpose registers, as struct nmt_instruction numbers them. */
#pragma once

/* In the order of the instruction encoding. */
enum nmt_gpr {
    NMT_RAX,
    NMT_RCX,
    NMT_RDX,
    NMT_RBX,
    NMT_RSP,
    NMT_RBP,
    NMT_RSI,
    NMT_RDI,
    NMT_R8,
    NMT_R9,
    NMT_R10,
    NMT_R11,
    NMT_R12,
    NMT_R13,
    NMT_R14,
    NMT_R15
};
