/* The code that a call can run before it returns, tail calls included and callees not. */
#pragma once

#include <glib.h>

#include "arch/decoder.h"

/* A tail call through a GOT slot to code that cannot be followed, such as an IFUNC. */
struct nmt_tail_call {
    uint64_t address;
    uint64_t slot;
    bool conditional;
};

struct nmt_control_flow {
    uint64_t entry;
    GArray *returns;        /* uint64_t: the addresses of its ret instructions */
    GArray *tail_calls;     /* struct nmt_tail_call */
    uint64_t lowest_target; /* the lowest address above the entry that it jumps to */
    bool undecodable;       /* then `returns` may lack some, or hold false ones */
    bool has_jump_table;    /* a computed jump within the function itself */
};

/* `size` is the symbol's, or 0 if unknown. Clear the result after use. */
struct nmt_control_flow nmt_control_flow_trace(struct nmt_decoder *decoder, uint64_t entry,
                                               uint64_t size);
void nmt_control_flow_clear(struct nmt_control_flow *flow);

/* If all that the function does is jump elsewhere, through the PLT or not: where to. Else 0. */
uint64_t nmt_control_flow_thunk_target(struct nmt_decoder *decoder, uint64_t entry);
