/*
 * Choosing where in a function to put its entry probe. An instruction that the kernel emulates
 * costs a fraction of one that it steps, but a wrong choice corrupts the target: any doubt gives
 * the entry itself.
 */
#pragma once

#include "arch/control_flow.h"

#define NMT_ARGUMENT_COUNT 6
#define NMT_ARGUMENT_BIT(position) (1U << (position))

struct nmt_probe_needs {
    unsigned movable_arguments; /* needed, from whichever register holds them by then */
    unsigned fixed_arguments;   /* needed in their own register */
    bool entry_frame;           /* sp and the callee-saved registers must be as at the entry */
    bool avoids_calls;          /* the kernel emulates a call without telling the shadow stack */
};

struct nmt_probe_spot {
    uint64_t address;
    bool emulated;
    /* By argument position, its register as union nmt_probe_cookie numbers them; 0 if lost. */
    uint8_t argument_register[NMT_ARGUMENT_COUNT + 1];
    uint8_t pushed_bytes; /* since the entry */
};

struct nmt_probe_spot nmt_probe_spot_choose(struct nmt_decoder *decoder,
                                            const struct nmt_control_flow *flow,
                                            struct nmt_probe_needs needs);

/*
 * For a process that must not have a return probe. The kernel sets one up in every process that
 * has a breakpoint at an offset where any tracer wants one, so this avoids the usual spot and, if
 * it can, the entry. Only the pushes that it reports may change the frame before it.
 */
struct nmt_probe_spot nmt_probe_spot_choose_apart(struct nmt_decoder *decoder,
                                                  const struct nmt_control_flow *flow,
                                                  struct nmt_probe_needs needs);
