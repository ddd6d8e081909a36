#include "binary/probe_spot.h"

#define MAX_SKIPPED_INSTRUCTIONS 24

/* By the number that a probe cookie gives them. */
static const uint8_t readable_registers[] = {NMT_NO_GPR, NMT_RDI, NMT_RSI, NMT_RDX,
                                             NMT_RCX,    NMT_R8,  NMT_R9,  NMT_RAX};

static bool belongs_to_frame(uint8_t gpr)
{
    return gpr == NMT_RSP || gpr == NMT_RBP || gpr == NMT_RBX || (gpr >= NMT_R12 && gpr <= NMT_R15);
}

/* `holds` gives the argument position that each register holds, or 0. */
static bool locate_arguments(const uint8_t *holds, struct nmt_probe_needs needs,
                             struct nmt_probe_spot *spot)
{
    for (uint8_t position = 1; position <= NMT_ARGUMENT_COUNT; position++) {
        uint8_t found = holds[readable_registers[position]] == position ? position : 0;

        if (!found && needs.fixed_arguments & NMT_ARGUMENT_BIT(position))
            return false;
        for (size_t other = 1; !found && other < G_N_ELEMENTS(readable_registers); other++)
            if (holds[readable_registers[other]] == position)
                found = (uint8_t)other;
        if (!found && needs.movable_arguments & NMT_ARGUMENT_BIT(position))
            return false;
        spot->argument_register[position] = found;
    }
    return true;
}

/*
 * Straight-line code from the entry that nothing jumps into runs exactly once per call, and so
 * does the instruction that ends it.
 */
struct nmt_probe_spot nmt_probe_spot_choose(struct nmt_decoder *decoder,
                                            const struct nmt_control_flow *flow,
                                            struct nmt_probe_needs needs)
{
    struct nmt_probe_spot entry = {flow->entry, false, {0, 1, 2, 3, 4, 5, 6}};
    struct nmt_probe_spot spot = entry;
    struct nmt_instruction instruction;
    uint8_t holds[NMT_NO_GPR + 1] = {0};

    for (uint8_t position = 1; position <= NMT_ARGUMENT_COUNT; position++)
        holds[readable_registers[position]] = position;
    for (int i = 0; i < MAX_SKIPPED_INSTRUCTIONS; i++) {
        if (!nmt_decoder_read(decoder, spot.address, &instruction))
            break;
        spot.emulated = instruction.emulated;
        if (spot.emulated)
            return locate_arguments(holds, needs, &spot) ? spot : entry;

        spot.address += instruction.size;
        if (flow->undecodable || flow->has_jump_table || spot.address >= flow->lowest_target ||
            nmt_decoder_starts_function(decoder, spot.address) ||
            (instruction.kind != NMT_INSN_SIMPLE && instruction.kind != NMT_INSN_ADD) ||
            (needs.entry_frame && belongs_to_frame(instruction.destination)))
            break;
        bool copies = instruction.kind == NMT_INSN_ADD && !instruction.displacement;
        holds[instruction.destination] = copies ? holds[instruction.source] : 0;
    }
    return entry;
}
