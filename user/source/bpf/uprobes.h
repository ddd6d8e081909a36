/* Attaching a plan's probes to one process, and taking them off again. */
#pragma once

#include "source/bpf/capture.h"
#include "source/bpf/uprobe_multi.h"
#include "source/planner.h"

/* Probes are scoped to the address space of one thread, unless they are for NMT_EVERY_PROCESS. */
struct nmt_probe_scope {
    pid_t pid;
    pid_t thread; /* a live one; a multi link can only use the first */
};

#define NMT_PROBE_EVERYWHERE ((struct nmt_probe_scope){NMT_EVERY_PROCESS, NMT_EVERY_PROCESS})

/* The probes of one binary in one process. The kernel removes them if the tracer dies. */
struct nmt_uprobes;

/* All or nothing. Once the links have been cut, it succeeds and places none. */
struct nmt_uprobes *nmt_uprobes_attach(struct nmt_uprobe_programs programs, int file,
                                       const GArray *probes, struct nmt_probe_scope scope,
                                       GError **error);

bool nmt_uprobes_are_multi(const struct nmt_uprobes *uprobes);

/* Returns at once; the kernel may need 100 ms more for each link. */
void nmt_uprobes_remove(struct nmt_uprobes *uprobes);
