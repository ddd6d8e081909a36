/*
 * The Go callers of code that runs on a thread's own stack: C, and parts of the runtime. A native
 * unwind ends where the goroutine left its stack, and BPF lists the frames that it has there.
 */
#pragma once

#include "core/process.h"
#include "runtime/go/binary.h"

/* Returns false if they cannot be shown. `inherits`: the resolver is a parent's, and has them. */
bool nmt_go_callers_begin(const struct nmt_process *process, const struct nmt_go_binary *binary,
                          uint64_t bias, bool inherits);
