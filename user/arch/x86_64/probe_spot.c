#include "arch/probe_spot.h"

#include "arch/x86_64/registers.h"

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

/* The straight-line code from an entry that nothing jumps into. It runs exactly once per call. */
struct prologue {
    struct nmt_probe_spot spots[MAX_SKIPPED_INSTRUCTIONS]; /* where the needs are met */
    size_t count;
};

static struct prologue read_prologue(struct nmt_decoder *decoder,
                                     const struct nmt_control_flow *flow,
                                     struct nmt_probe_needs needs)
{
    struct prologue prologue = {0};
    struct nmt_probe_spot spot = {.address = flow->entry};
    struct nmt_instruction instruction;
    uint8_t holds[NMT_NO_GPR + 1] = {0};

    for (uint8_t position = 1; position <= NMT_ARGUMENT_COUNT; position++)
        holds[readable_registers[position]] = position;
    while (prologue.count < MAX_SKIPPED_INSTRUCTIONS &&
           nmt_decoder_read(decoder, spot.address, &instruction) &&
           locate_arguments(holds, needs, &spot) && instruction.kind != NMT_INSN_RETURN &&
           instruction.kind != NMT_INSN_JUMP_VIA_SLOT &&
           !(needs.avoids_calls && instruction.kind == NMT_INSN_CALL)) {
        spot.emulated = instruction.emulated;
        prologue.spots[prologue.count++] = spot;

        spot.address += instruction.size;
        if (flow->undecodable || flow->has_jump_table || spot.address >= flow->lowest_target ||
            nmt_decoder_starts_function(decoder, spot.address))
            break;
        if (instruction.kind == NMT_INSN_PUSH && instruction.emulated) {
            spot.pushed_bytes += sizeof(uint64_t);
            continue;
        }
        if ((instruction.kind != NMT_INSN_SIMPLE && instruction.kind != NMT_INSN_ADD) ||
            (needs.entry_frame && belongs_to_frame(instruction.destination)))
            break;
        bool copies = instruction.kind == NMT_INSN_ADD && !instruction.displacement;
        holds[instruction.destination] = copies ? holds[instruction.source] : 0;
    }
    return prologue;
}

static struct nmt_probe_spot entry_of(const struct nmt_control_flow *flow)
{
    return (struct nmt_probe_spot){flow->entry, false, {0, 1, 2, 3, 4, 5, 6}, 0};
}

/* The index of the first emulated one from `first`, or the count. */
static size_t find_emulated(const struct prologue *prologue, size_t first)
{
    while (first < prologue->count && !prologue->spots[first].emulated)
        first++;
    return MIN(first, prologue->count);
}

struct nmt_probe_spot nmt_probe_spot_choose(struct nmt_decoder *decoder,
                                            const struct nmt_control_flow *flow,
                                            struct nmt_probe_needs needs)
{
    struct prologue prologue = read_prologue(decoder, flow, needs);
    size_t usual = find_emulated(&prologue, 0);

    return usual < prologue.count ? prologue.spots[usual] : entry_of(flow);
}

/* Only what moves or computes a value is known to survive a single step out of its place. */
static bool is_plain(struct nmt_decoder *decoder, uint64_t address)
{
    struct nmt_instruction instruction;

    return nmt_decoder_read(decoder, address, &instruction) &&
           (instruction.kind == NMT_INSN_SIMPLE || instruction.kind == NMT_INSN_ADD);
}

struct nmt_probe_spot nmt_probe_spot_choose_apart(struct nmt_decoder *decoder,
                                                  const struct nmt_control_flow *flow,
                                                  struct nmt_probe_needs needs)
{
    struct prologue prologue = read_prologue(decoder, flow, needs);
    size_t usual = find_emulated(&prologue, 0);
    size_t chosen = find_emulated(&prologue, usual + 1);

    if (chosen < prologue.count)
        return prologue.spots[chosen];
    chosen = usual == 1 ? 2 : 1;
    return chosen < prologue.count && is_plain(decoder, prologue.spots[chosen].address)
               ? prologue.spots[chosen]
               : entry_of(flow);
}
