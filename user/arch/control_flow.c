#include "arch/control_flow.h"

#include "base/spans.h"

#define MAX_INSTRUCTIONS 50000
#define MAX_THUNK_INSTRUCTIONS 4

struct walk {
    struct nmt_decoder *decoder;
    struct nmt_control_flow *flow;
    uint64_t size;
    GArray *pending;
    GHashTable *visited;
    GArray *covered;
    uint64_t decoded_bytes;
};

static uint64_t jump_target(const struct nmt_decoder *decoder,
                            const struct nmt_instruction *instruction)
{
    const struct nmt_code_source *source = nmt_decoder_source(decoder);

    if (instruction->kind == NMT_INSN_JUMP_VIA_SLOT)
        return source->slot_target ? source->slot_target(source->data, instruction->target) : 0;
    return instruction->kind == NMT_INSN_JUMP || instruction->kind == NMT_INSN_BRANCH
               ? instruction->target
               : 0;
}

/* Whether the code there only jumps on, without touching a register. `jump` is then that jump. */
static bool find_jump(struct nmt_decoder *decoder, uint64_t address, struct nmt_instruction *jump)
{
    for (int i = 0; i < MAX_THUNK_INSTRUCTIONS && nmt_decoder_read(decoder, address, jump); i++) {
        if (jump->kind == NMT_INSN_JUMP_VIA_SLOT ||
            (jump->kind == NMT_INSN_JUMP && nmt_decoder_starts_function(decoder, jump->target)))
            return true;
        if (jump->kind == NMT_INSN_JUMP)
            address = jump->target;
        else if (jump->kind == NMT_INSN_SIMPLE && jump->destination == NMT_NO_GPR)
            address += jump->size;
        else
            break;
    }
    return false;
}

/* A PLT entry serves every caller in the binary, so the jump to it is the one to note. */
static bool leaves_known_code(const struct walk *walk, const struct nmt_instruction *instruction,
                              uint64_t target)
{
    struct nmt_instruction jump = *instruction;

    if ((target && !find_jump(walk->decoder, target, &jump)) ||
        jump.kind != NMT_INSN_JUMP_VIA_SLOT || jump_target(walk->decoder, &jump))
        return false;
    struct nmt_tail_call call = {instruction->address, jump.target,
                                 instruction->kind == NMT_INSN_BRANCH};
    g_array_append_val(walk->flow->tail_calls, call);
    return true;
}

/* Returns whether the code after the instruction belongs to the walk too. */
static bool visit(struct walk *walk, const struct nmt_instruction *instruction)
{
    struct nmt_control_flow *flow = walk->flow;
    uint64_t target = jump_target(walk->decoder, instruction);
    uint64_t next = instruction->address + instruction->size;

    nmt_spans_add(walk->covered, instruction->address, next);
    walk->decoded_bytes += instruction->size;
    if (!leaves_known_code(walk, instruction, target) && target)
        g_array_append_val(walk->pending, target);
    if (target > flow->entry)
        flow->lowest_target = MIN(flow->lowest_target, target);
    if (instruction->kind == NMT_INSN_RETURN)
        g_array_append_val(flow->returns, instruction->address);
    if (instruction->kind == NMT_INSN_JUMP_COMPUTED &&
        (!walk->size || instruction->address - flow->entry < walk->size))
        flow->has_jump_table = true;

    /* After a call that never returns comes another function, or data. */
    if (next == flow->entry + walk->size || nmt_decoder_starts_function(walk->decoder, next))
        return false;
    /* A jump table's targets are unknown, so all the rest of the function is taken. */
    return instruction->kind < NMT_INSN_JUMP || instruction->kind == NMT_INSN_BRANCH ||
           (flow->has_jump_table && next - flow->entry < walk->size);
}

struct nmt_control_flow nmt_control_flow_trace(struct nmt_decoder *decoder, uint64_t entry,
                                               uint64_t size)
{
    struct nmt_control_flow flow = {.entry = entry,
                                    .returns = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                    .tail_calls =
                                        g_array_new(FALSE, FALSE, sizeof(struct nmt_tail_call)),
                                    .lowest_target = UINT64_MAX};
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) covered = nmt_spans_new();
    struct walk walk = {decoder, &flow, size, pending, visited, covered, 0};
    struct nmt_instruction instruction;

    g_array_append_val(pending, entry);
    for (guint i = 0; i < pending->len && !flow.undecodable; i++) {
        uint64_t address = g_array_index(pending, uint64_t, i);

        while (g_hash_table_add(visited, GSIZE_TO_POINTER(address))) {
            flow.undecodable = g_hash_table_size(visited) > MAX_INSTRUCTIONS ||
                               !nmt_decoder_read(decoder, address, &instruction);
            if (flow.undecodable || !visit(&walk, &instruction))
                break;
            address += instruction.size;
        }
    }
    /* Instructions that overlap mean that one of the paths lost step. */
    nmt_spans_seal(covered);
    if (nmt_spans_measure(covered, 0, UINT64_MAX) != walk.decoded_bytes)
        flow.undecodable = true;
    return flow;
}

void nmt_control_flow_clear(struct nmt_control_flow *flow)
{
    g_clear_pointer(&flow->returns, g_array_unref);
    g_clear_pointer(&flow->tail_calls, g_array_unref);
}

uint64_t nmt_control_flow_thunk_target(struct nmt_decoder *decoder, uint64_t entry)
{
    struct nmt_instruction jump;

    return find_jump(decoder, entry, &jump) ? jump_target(decoder, &jump) : 0;
}
