#include "arch/decoder.h"

#include <capstone/capstone.h>
#include <glib.h>

#include "arch/x86_64/registers.h"

#define MAX_INSTRUCTION_BYTES 15
#define WINDOW_BYTES 512
#define EVEX_PREFIX 0x62

struct nmt_decoder {
    struct nmt_code_source source;
    csh capstone;
    cs_insn *scratch;
    uint64_t window_address;
    size_t window_size;
    uint8_t window[WINDOW_BYTES];
};

static const x86_reg register_names[NMT_NO_GPR][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B}};

struct nmt_decoder *nmt_decoder_new(struct nmt_code_source source)
{
    struct nmt_decoder *decoder = g_new0(struct nmt_decoder, 1);

    decoder->source = source;
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->capstone) == CS_ERR_OK) {
        cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
        decoder->scratch = cs_malloc(decoder->capstone);
    }
    return decoder;
}

void nmt_decoder_free(struct nmt_decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->scratch)
        cs_free(decoder->scratch, 1);
    cs_close(&decoder->capstone);
    g_free(decoder);
}

const struct nmt_code_source *nmt_decoder_source(const struct nmt_decoder *decoder)
{
    return &decoder->source;
}

bool nmt_decoder_starts_function(const struct nmt_decoder *decoder, uint64_t address)
{
    return decoder->source.starts_function &&
           decoder->source.starts_function(decoder->source.data, address);
}

static uint8_t gpr_of(x86_reg name)
{
    for (uint8_t gpr = 0; name != X86_REG_INVALID && gpr < NMT_NO_GPR; gpr++)
        for (size_t width = 0; width < G_N_ELEMENTS(register_names[gpr]); width++)
            if (register_names[gpr][width] == name)
                return gpr;
    return NMT_NO_GPR;
}

static uint8_t operand_gpr(const cs_x86 *x86, unsigned index)
{
    return index < x86->op_count && x86->operands[index].type == X86_OP_REG
               ? gpr_of(x86->operands[index].reg)
               : NMT_NO_GPR;
}

static void describe_addition(const cs_insn *raw, struct nmt_instruction *instruction)
{
    const cs_x86 *x86 = &raw->detail->x86;
    const cs_x86_op *right = &x86->operands[1];

    if (instruction->destination == NMT_NO_GPR || x86->operands[0].size != 8)
        return;
    if (raw->id == X86_INS_MOV) {
        instruction->source = operand_gpr(x86, 1);
    } else if (raw->id == X86_INS_LEA && right->mem.index == X86_REG_INVALID &&
               x86->addr_size == 8) {
        instruction->source = gpr_of(right->mem.base);
        instruction->displacement = right->mem.disp;
    } else if (right->type == X86_OP_IMM) {
        instruction->source = instruction->destination;
        instruction->displacement = raw->id == X86_INS_SUB ? -right->imm : right->imm;
    }
    if (instruction->source != NMT_NO_GPR)
        instruction->kind = NMT_INSN_ADD;
}

static void describe_jump(const cs_insn *raw, struct nmt_instruction *instruction)
{
    const cs_x86_op *operand = &raw->detail->x86.operands[0];

    if (operand->type == X86_OP_IMM) {
        instruction->kind = raw->id == X86_INS_JMP ? NMT_INSN_JUMP : NMT_INSN_BRANCH;
        instruction->target = (uint64_t)operand->imm;
    } else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP) {
        instruction->kind = NMT_INSN_JUMP_VIA_SLOT;
        instruction->target = raw->address + raw->size + (uint64_t)operand->mem.disp;
    } else {
        instruction->kind = NMT_INSN_JUMP_COMPUTED;
    }
}

static void describe_memory(const cs_insn *raw, struct nmt_instruction *instruction)
{
    const cs_x86 *x86 = &raw->detail->x86;

    for (unsigned i = 0; i < x86->op_count; i++) {
        const cs_x86_op *operand = &x86->operands[i];

        if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
            instruction->variable = raw->address + raw->size + (uint64_t)operand->mem.disp;
        else if (operand->type == X86_OP_MEM)
            instruction->member = operand->mem.disp;
    }
}

/* By bytes, as arch/x86/kernel/uprobes.c decides it. Prefixed forms are left to be stepped. */
static bool is_emulated(const uint8_t *bytes, size_t size)
{
    bool pushes = (size == 1 && (bytes[0] & 0xf8) == 0x50) ||
                  (size == 2 && bytes[0] == 0x41 && (bytes[1] & 0xf8) == 0x50);
    bool branches = (bytes[0] & 0xf0) == 0x70 || (bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80);

    return pushes || branches || bytes[0] == 0xe8 || bytes[0] == 0xe9 || bytes[0] == 0xeb ||
           bytes[0] == 0x90;
}

static void describe(csh capstone, const cs_insn *raw, struct nmt_instruction *instruction)
{
    *instruction = (struct nmt_instruction){.address = raw->address,
                                            .size = (uint8_t)raw->size,
                                            .kind = NMT_INSN_SIMPLE,
                                            .destination = operand_gpr(&raw->detail->x86, 0),
                                            .source = NMT_NO_GPR,
                                            .emulated = is_emulated(raw->bytes, raw->size)};
    describe_memory(raw, instruction);
    switch (raw->id) {
    case X86_INS_MOV:
    case X86_INS_LEA:
    case X86_INS_ADD:
    case X86_INS_SUB:
        describe_addition(raw, instruction);
        break;
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
    case X86_INS_AND:
    case X86_INS_OR:
    case X86_INS_XOR:
    case X86_INS_SHL:
    case X86_INS_SHR:
    case X86_INS_SAR:
    case X86_INS_NEG:
    case X86_INS_NOT:
        break;
    case X86_INS_CMP:
    case X86_INS_TEST:
    case X86_INS_NOP:
    case X86_INS_ENDBR64:
        instruction->destination = NMT_NO_GPR;
        break;
    case X86_INS_PUSH:
        instruction->kind = NMT_INSN_PUSH;
        break;
    case X86_INS_POP:
        instruction->kind = NMT_INSN_POP;
        break;
    case X86_INS_XCHG: /* of the two that it writes, the stack pointer is the one to tell of */
        instruction->kind = NMT_INSN_OTHER;
        if (operand_gpr(&raw->detail->x86, 1) == NMT_RSP)
            instruction->destination = NMT_RSP;
        break;
    case X86_INS_LEAVE:
        instruction->kind = NMT_INSN_LEAVE;
        break;
    case X86_INS_CALL:
        instruction->kind = NMT_INSN_CALL;
        if (raw->detail->x86.operands[0].type == X86_OP_IMM)
            instruction->target = (uint64_t)raw->detail->x86.operands[0].imm;
        break;
    case X86_INS_RET:
        instruction->kind = NMT_INSN_RETURN;
        break;
    case X86_INS_UD2:
    case X86_INS_INT3:
    case X86_INS_HLT:
        instruction->kind = NMT_INSN_TRAP;
        break;
    case X86_INS_SYSCALL:
    case X86_INS_SYSENTER:
    case X86_INS_INT:
        instruction->kind = NMT_INSN_OTHER;
        instruction->enters_kernel = true;
        break;
    default:
        instruction->kind = NMT_INSN_OTHER;
        if (cs_insn_group(capstone, raw, CS_GRP_JUMP) ||
            cs_insn_group(capstone, raw, CS_GRP_BRANCH_RELATIVE))
            describe_jump(raw, instruction);
    }
}

bool nmt_decoder_read(struct nmt_decoder *decoder, uint64_t address,
                      struct nmt_instruction *instruction)
{
    uint64_t within = address - decoder->window_address;

    if (within >= decoder->window_size || decoder->window_size - within < MAX_INSTRUCTION_BYTES) {
        decoder->window_address = address;
        decoder->window_size =
            decoder->source.read(decoder->source.data, address, decoder->window, WINDOW_BYTES);
        within = 0;
    }
    const uint8_t *bytes = decoder->window + within;
    size_t size = decoder->window_size - within;
    /* Capstone 4 gets the length of some AVX-512 instructions wrong. */
    if (!decoder->scratch || !size || *bytes == EVEX_PREFIX ||
        !cs_disasm_iter(decoder->capstone, &bytes, &size, &address, decoder->scratch))
        return false;
    describe(decoder->capstone, decoder->scratch, instruction);
    return true;
}
