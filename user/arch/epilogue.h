/*
 * Unwinding code that has no CFI, such as musl: follow it forward to a ret, and see how it takes
 * its own frame down. This needs neither a symbol nor the function's start.
 */
#pragma once

#include "arch/decoder.h"
#include "arch/frames.h"

/* `after_call` says that the address is a return address. False if no return could be reached. */
bool nmt_epilogue_rule(struct nmt_decoder *decoder, uint64_t address, bool after_call,
                       struct nmt_unwind_rule *rule);
