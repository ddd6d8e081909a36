/* Bytes suggest the branches, and decoding from the start of their function confirms them. */
#include "arch/hook_tests.h"

#include <string.h>

#include "arch/x86_64/registers.h"
#include "base/arithmetic.h"

#define MAX_STEPS 16
#define SIGN_REACH 96
#define MAX_FUNCTION_BYTES NMT_MIB
#define JUMP_REACH 32
#define USES_HOOK 1
#define JUMPS_TO_HOOK 2
#define WIDE_OPERAND 0x48
#define COMPARE 0x81
#define COMPARE_RAX 0x3d
#define MODRM_COMPARE 0xf8
#define CALL 0xe8
#define JUMP 0xe9
#define JUMP_IF_ZERO 0x74
#define LONG_JUMP_IF_ZERO 0x84
#define TWO_BYTE_OPCODE 0x0f
#define MODRM_FORM 0xc7
#define RIP_RELATIVE 0x05

struct finder {
    struct nmt_decoder *decoder;
    const struct nmt_hook_search *search;
    const uint8_t *bytes;
    uint64_t hook; /* the function, its slot, or the address of the third argument */
    bool is_direct;
    uint64_t boundary; /* the last instruction that is known to be one */
};

/* What the code from a branch to the next call does. */
struct hook_call {
    struct nmt_instruction last;
    struct nmt_instruction third_load;
    bool zeroes_second;
    uint8_t stack_word;
    uint8_t origins[NMT_NO_GPR + 1]; /* by register: which it was copied from, or NMT_NO_GPR */
    int64_t sums[NMT_NO_GPR + 1];    /* and what has been added since the branch */
};

/* In the order of struct pt_regs. */
static const uint8_t general_registers[NMT_NO_GPR] = {10, 11, 12, 5, 0, 4, 13, 14,
                                                      9,  8,  7,  6, 3, 2, 1,  0};

static uint8_t byte_at(const struct finder *finder, uint64_t address)
{
    return address - finder->search->start < finder->search->end - finder->search->start
               ? finder->bytes[address - finder->search->start]
               : 0;
}

static int64_t offset_at(const struct finder *finder, uint64_t address)
{
    int32_t offset = 0;

    if (address >= finder->search->start && address + sizeof(offset) <= finder->search->end)
        memcpy(&offset, finder->bytes + (address - finder->search->start), sizeof(offset));
    return offset;
}

/* What a 32-bit displacement at `address` means, if it ends its instruction. */
static uint64_t operand_at(const struct finder *finder, uint64_t address)
{
    return (uint64_t)offset_at(finder, address) +
           ((byte_at(finder, address - 1) & MODRM_FORM) == RIP_RELATIVE ? address + sizeof(int32_t)
                                                                        : finder->search->variable);
}

/* One more than the word above the stack pointer that the instruction moves to rdi; or 0. */
static uint8_t stack_word_loaded(const struct finder *finder, const struct nmt_instruction *step)
{
    const uint32_t from_top = 0x243c8b48;
    const uint32_t from_above = 0x247c8b48;
    uint32_t bytes = (uint32_t)offset_at(finder, step->address);
    uint8_t offset = bytes == from_above ? byte_at(finder, step->address + sizeof(bytes)) : 0;

    return (bytes == from_top || bytes == from_above) && offset <= INT8_MAX && offset % 8 == 0
               ? offset / 8 + 1
               : 0;
}

static void apply(const struct finder *finder, struct hook_call *call,
                  const struct nmt_instruction *step)
{
    bool adds = step->kind == NMT_INSN_ADD;

    if (step->kind == NMT_INSN_PUSH || step->destination == NMT_NO_GPR)
        return;
    call->origins[step->destination] = adds ? call->origins[step->source] : NMT_NO_GPR;
    call->sums[step->destination] = adds ? call->sums[step->source] + step->displacement : 0;
    if (step->destination == NMT_RDI)
        call->stack_word = stack_word_loaded(finder, step);
    if (step->destination == NMT_RDX)
        call->third_load = *step;
    if (step->destination == NMT_RSI)
        call->zeroes_second =
            byte_at(finder, step->address) == 0x31 && byte_at(finder, step->address + 1) == 0xf6;
}

static struct hook_call begin_call(void)
{
    struct hook_call call = {0};

    for (uint8_t gpr = 0; gpr <= NMT_NO_GPR; gpr++)
        call.origins[gpr] = gpr;
    return call;
}

/* Where the bytes go on if they are a branch on zero, and the value is not; or else 0. */
static uint64_t nonzero_side(const struct finder *finder, uint64_t address)
{
    uint8_t first = byte_at(finder, address);

    if ((first & ~1) == JUMP_IF_ZERO)
        return address + 2 + (first & 1 ? (uint64_t)(int8_t)byte_at(finder, address + 1) : 0);
    if (first != TWO_BYTE_OPCODE || (byte_at(finder, address + 1) & ~1) != LONG_JUMP_IF_ZERO)
        return 0;
    return address + 6 +
           (byte_at(finder, address + 1) & 1 ? (uint64_t)offset_at(finder, address + 2) : 0);
}

/*
 * Whether the bytes compare a register with an address in the code. A build with a profile does so
 * before a call through a pointer, to call the likeliest function directly.
 */
static bool guesses_callee(const struct finder *finder, uint64_t address)
{
    uint8_t opcode = byte_at(finder, address + 1);
    bool names_register = opcode == COMPARE && byte_at(finder, address + 2) >= MODRM_COMPARE;

    return (byte_at(finder, address) & ~1) == WIDE_OPERAND &&
           (opcode == COMPARE_RAX || names_register) &&
           (uint64_t)offset_at(finder, address + 2 + names_register) - finder->search->start <
               finder->search->end - finder->search->start;
}

/* Up to the first instruction that may go one way or another, which it leaves in `call->last`. */
static bool follow(const struct finder *finder, uint64_t address, struct hook_call *call)
{
    struct nmt_instruction *step = &call->last;
    bool has_guessed = false;

    for (int steps = 0; steps < MAX_STEPS && nmt_decoder_read(finder->decoder, address, step);
         steps++) {
        if (has_guessed && nonzero_side(finder, address)) {
            address = nonzero_side(finder, address);
            has_guessed = false;
            continue;
        }
        has_guessed |= guesses_callee(finder, address);
        if (step->kind > NMT_INSN_POP && step->kind != NMT_INSN_JUMP)
            return true;
        apply(finder, call, step);
        address = step->kind == NMT_INSN_JUMP ? step->target : address + step->size;
    }
    return false;
}

/* The hook may be the function's last call, and so a jump. */
static bool follow_to_call(const struct finder *finder, uint64_t address, struct hook_call *call)
{
    return follow(finder, address, call) &&
           (call->last.kind == NMT_INSN_CALL || call->last.kind == NMT_INSN_JUMP_COMPUTED);
}

static uint64_t hook_of(const struct finder *finder, const struct hook_call *call)
{
    const struct nmt_instruction *load = &call->third_load;

    if (call->last.target)
        return call->last.target;
    /* Without a PLT, the call goes through the function's slot. */
    if (call->last.variable || !call->zeroes_second)
        return call->last.variable;
    return load->member ? finder->search->variable + (uint64_t)load->member : load->variable;
}

/* False if the hook is inlined too. Then the function is too large to have copies. */
static bool learn_hook(struct finder *finder, struct hook_call call)
{
    if (!follow_to_call(finder, nonzero_side(finder, call.last.address), &call) ||
        call.origins[NMT_RDI] != NMT_RDI || call.sums[NMT_RDI])
        return false;
    finder->is_direct = call.last.target;
    finder->hook = hook_of(finder, &call);
    return finder->hook;
}

static GArray *add_own_test(GArray *tests, const struct hook_call *call)
{
    for (uint8_t gpr = 0; gpr < NMT_NO_GPR && !tests->len; gpr++)
        if (call->origins[gpr] == NMT_RDI && !call->sums[gpr])
            g_array_append_vals(tests,
                                &(struct nmt_hook_test){.address = call->last.address,
                                                        .general_register = general_registers[gpr]},
                                1);
    return tests;
}

static void mark_before(const struct finder *finder, uint8_t *is_near, uint64_t address,
                        uint8_t mark)
{
    uint64_t end = address - finder->search->start;

    for (uint64_t at = nmt_excess(end, mark == USES_HOOK ? SIGN_REACH : JUMP_REACH); at <= end;
         at++)
        is_near[at] |= mark;
}

/* By byte: whether what looks like a use of the hook, or a jump to one, soon follows. */
static uint8_t *find_signs(const struct finder *finder)
{
    uint64_t start = finder->search->start;
    uint64_t size = finder->search->end - start;
    uint8_t *is_near = g_malloc0(size);

    for (uint64_t at = start + 1; at < start + size; at++)
        if (finder->is_direct
                ? byte_at(finder, at - 1) == CALL &&
                      at + sizeof(int32_t) + (uint64_t)offset_at(finder, at) == finder->hook
                : operand_at(finder, at) == finder->hook)
            mark_before(finder, is_near, at, USES_HOOK);
    for (uint64_t at = start; at < start + size; at++) {
        uint64_t target =
            byte_at(finder, at) == JUMP ? at + 5 + (uint64_t)offset_at(finder, at + 1) : 0;

        if ((target - start < size && is_near[target - start] & USES_HOOK) ||
            guesses_callee(finder, at))
            mark_before(finder, is_near, at, JUMPS_TO_HOOK);
    }
    return is_near;
}

/* Addresses must come in order. */
static bool is_instruction(struct finder *finder, uint64_t address)
{
    uint64_t at = address;
    struct nmt_instruction step;

    while (at > finder->boundary && !nmt_decoder_starts_function(finder->decoder, at))
        if (address - --at > MAX_FUNCTION_BYTES || at < finder->search->start)
            return false;
    for (; at <= address && nmt_decoder_read(finder->decoder, at, &step); at += step.size)
        finder->boundary = at;
    return finder->boundary == address;
}

GArray *nmt_hook_tests_find(struct nmt_decoder *decoder, const struct nmt_hook_search *search)
{
    const struct nmt_code_source *source = nmt_decoder_source(decoder);
    size_t size = search->end - search->start;
    g_autofree uint8_t *bytes = g_malloc(size);
    struct finder finder = {.decoder = decoder, .search = search, .bytes = bytes};
    GArray *tests = g_array_new(FALSE, FALSE, sizeof(struct nmt_hook_test));

    struct hook_call call = begin_call();

    if (source->read(source->data, search->start, bytes, size) != size ||
        !follow(&finder, search->function, &call) || call.last.kind != NMT_INSN_BRANCH ||
        !nonzero_side(&finder, call.last.address))
        return tests;
    if (!learn_hook(&finder, call))
        return add_own_test(tests, &call);
    g_autofree uint8_t *is_near = find_signs(&finder);
    for (uint64_t at = search->start; at < search->end; at++) {
        uint64_t side = nonzero_side(&finder, at);

        if (side - search->start >= size || !is_near[side - search->start])
            continue;
        call = begin_call();
        if (!follow_to_call(&finder, side, &call) || hook_of(&finder, &call) != finder.hook)
            continue;
        uint8_t origin = call.origins[NMT_RDI];
        bool is_in_register = origin != NMT_NO_GPR && origin != NMT_RSP;
        struct nmt_hook_test test = {at, is_in_register ? general_registers[origin] : 0,
                                     call.stack_word, (int32_t)call.sums[NMT_RDI]};

        if ((is_in_register || call.stack_word) && is_instruction(&finder, at))
            g_array_append_val(tests, test);
    }
    return tests;
}
