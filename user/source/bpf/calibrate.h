/* What a probe costs on this machine, measured on the tracer's own code. */
#pragma once

#include "source/bpf/uprobes.h"

/* In nanoseconds a trap. */
struct nmt_trap_cost {
    double emulated;
    double stepped;
};

/* Takes some tens of milliseconds. Zeroes if the probes cannot be attached. */
struct nmt_trap_cost nmt_calibrate_traps(struct nmt_uprobe_programs programs);
