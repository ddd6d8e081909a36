/* Instructions, described only as far as placing probes and unwinding need. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In place of a general-purpose register, which each architecture numbers from 0. */
#define NMT_NO_GPR 16

enum nmt_instruction_kind {
    NMT_INSN_OTHER,  /* may write any register */
    NMT_INSN_SIMPLE, /* writes no register but `destination` */
    NMT_INSN_ADD,    /* destination = source + displacement, in 64 bits: mov, lea, add, sub */
    NMT_INSN_PUSH,
    NMT_INSN_POP, /* into destination */
    NMT_INSN_LEAVE,
    NMT_INSN_CALL,          /* of target, or through a pointer */
    NMT_INSN_JUMP,          /* to target */
    NMT_INSN_BRANCH,        /* to target, or on */
    NMT_INSN_JUMP_VIA_SLOT, /* through the pointer stored at target */
    NMT_INSN_JUMP_COMPUTED,
    NMT_INSN_RETURN,
    NMT_INSN_TRAP
};

struct nmt_instruction {
    uint64_t address;
    uint64_t target;
    int64_t displacement;
    uint64_t variable; /* the address that an operand names relative to the instruction, or 0 */
    int64_t member;    /* the offset of an operand in memory from any other register, or 0 */
    uint8_t size;
    uint8_t kind;
    uint8_t destination;
    uint8_t source;
    bool emulated; /* a uprobe here needs no single step, on every supported kernel */
    /* A single step over it runs on into the next instruction, out of its place, and crashes. */
    bool enters_kernel;
};

/* Where code comes from. `read` returns how many bytes it could give. */
struct nmt_code_source {
    size_t (*read)(const void *data, uint64_t address, void *buffer, size_t size);
    /* Optional. Whether a function begins at the address. */
    bool (*starts_function)(const void *data, uint64_t address);
    /* Optional. The function of this binary that a GOT slot names, or 0. */
    uint64_t (*slot_target)(const void *data, uint64_t slot);
    const void *data;
};

struct nmt_decoder;

struct nmt_decoder *nmt_decoder_new(struct nmt_code_source source);
void nmt_decoder_free(struct nmt_decoder *decoder);
const struct nmt_code_source *nmt_decoder_source(const struct nmt_decoder *decoder);

/* False if there is no instruction at `address` whose length is certain. */
bool nmt_decoder_read(struct nmt_decoder *decoder, uint64_t address,
                      struct nmt_instruction *instruction);

/* Whether the instruction at `address` is known to start another function. */
bool nmt_decoder_starts_function(const struct nmt_decoder *decoder, uint64_t address);
