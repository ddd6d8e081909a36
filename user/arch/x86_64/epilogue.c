#include "arch/epilogue.h"

#include <glib.h>

#include "arch/x86_64/registers.h"

#define MAX_INSTRUCTIONS 4000
#define MAX_FRAME_BYTES (1 << 24)
#define WORD 8
#define CALL_ALIGNMENT 16

/* One way through the code. The stack pointer is rule.cfa_base + offset. */
struct path {
    uint64_t address;
    int64_t offset;
    int64_t highest;     /* words below it were written after the start, so the copy lacks them */
    int64_t call_offset; /* at the last call */
    bool has_called;
    bool wrote_rbp;
    struct nmt_unwind_rule rule;
};

static int unwind_register(uint8_t gpr)
{
    if (gpr >= NMT_R12 && gpr <= NMT_R15)
        return NMT_REG_R12 + gpr - NMT_R12;
    if (gpr == NMT_RBX)
        return NMT_REG_BX;
    return gpr == NMT_RBP ? NMT_REG_BP : -1;
}

static void pop(struct path *path, int reg)
{
    if (reg >= 0 && path->offset >= path->highest) {
        path->rule.saved[reg].how = NMT_SAVED_AT_REGISTER;
        path->rule.saved[reg].base = path->rule.cfa_base;
        path->rule.saved[reg].offset = (int32_t)path->offset;
    }
    path->offset += WORD;
}

static bool restore_from_rbp(struct path *path, int64_t displacement)
{
    path->rule.cfa_base = NMT_REG_BP;
    path->offset = path->highest = displacement;
    path->has_called = false;
    return !path->wrote_rbp;
}

/* Returns false if the path loses track of the stack pointer. */
static bool apply(struct path *path, const struct nmt_instruction *instruction)
{
    bool known = true;

    if (instruction->kind == NMT_INSN_PUSH) {
        path->offset -= WORD;
    } else if (instruction->kind == NMT_INSN_POP) {
        known = instruction->destination != NMT_RSP;
        pop(path, unwind_register(instruction->destination));
    } else if (instruction->kind == NMT_INSN_LEAVE) {
        known = restore_from_rbp(path, 0);
        pop(path, NMT_REG_BP);
    } else if (instruction->kind == NMT_INSN_CALL) {
        known = !path->has_called || (path->offset - path->call_offset) % CALL_ALIGNMENT == 0;
        path->has_called = true;
        path->call_offset = path->offset;
    } else if (instruction->destination == NMT_RSP) {
        if (instruction->kind == NMT_INSN_ADD && instruction->source == NMT_RSP)
            path->offset += instruction->displacement;
        else
            known = instruction->kind == NMT_INSN_ADD && instruction->source == NMT_RBP &&
                    restore_from_rbp(path, instruction->displacement);
    }
    if (instruction->kind == NMT_INSN_LEAVE ||
        (instruction->destination == NMT_RBP && instruction->kind != NMT_INSN_PUSH))
        path->wrote_rbp = true;
    path->highest = MAX(path->highest, path->offset);
    return known && ABS(path->offset) < MAX_FRAME_BYTES;
}

/*
 * Calls are made with an aligned stack. A path that ran past a call that never returns, and on
 * through the next function, therefore arrives at its ret one word out of step.
 */
static bool finish(struct path *path)
{
    if (path->offset < path->highest ||
        (path->has_called && (path->offset + WORD - path->call_offset) % CALL_ALIGNMENT != 0))
        return false;
    pop(path, NMT_REG_IP);
    path->rule.cfa_offset = (int32_t)path->offset;
    return true;
}

bool nmt_epilogue_rule(struct nmt_decoder *decoder, uint64_t address, bool after_call,
                       struct nmt_unwind_rule *rule)
{
    g_autoptr(GArray) paths = g_array_new(FALSE, FALSE, sizeof(struct path));
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    struct path path = {.address = address,
                        .has_called = after_call,
                        .rule = {.kind = NMT_RULE_CALLER, .cfa_base = NMT_REG_SP}};
    struct nmt_instruction instruction;

    g_array_append_val(paths, path);
    for (guint i = 0; i < paths->len; i++) {
        path = g_array_index(paths, struct path, i);
        while (g_hash_table_size(visited) < MAX_INSTRUCTIONS &&
               g_hash_table_add(visited, GSIZE_TO_POINTER(path.address)) &&
               nmt_decoder_read(decoder, path.address, &instruction) &&
               apply(&path, &instruction)) {
            /* A jump through the GOT is a tail call, made with the frame already gone. */
            bool leaves =
                instruction.kind == NMT_INSN_RETURN || instruction.kind == NMT_INSN_JUMP_VIA_SLOT;

            if (leaves && finish(&path)) {
                *rule = path.rule;
                return true;
            }
            if (instruction.kind == NMT_INSN_JUMP || instruction.kind == NMT_INSN_BRANCH) {
                path.address = instruction.target;
                g_array_append_val(paths, path);
            }
            path.address = instruction.address + instruction.size;
            if ((instruction.kind >= NMT_INSN_JUMP && instruction.kind != NMT_INSN_BRANCH) ||
                nmt_decoder_starts_function(decoder, path.address))
                break;
        }
    }
    return false;
}
