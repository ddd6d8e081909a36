/* Keeping the allocators of each process probed, as it loads code, loses threads, forks and execs.
 */
#pragma once

#include "capture/uprobes.h"
#include "tracer/process.h"

/* What all processes share: the programs, each binary's plan, and the threads that detach. */
struct nmt_prober;

/* With `everywhere`, each file is probed once, in every process on the host. */
struct nmt_prober *nmt_prober_new(struct nmt_uprobe_programs programs,
                                  struct nmt_plan_options options, bool everywhere);
/* Waits until every probe that was given up is gone. */
void nmt_prober_free(struct nmt_prober *prober);

/* Plans made from now on leave allocators alone. */
void nmt_prober_stop_heap(struct nmt_prober *prober);

/* The probes of one pid. They outlast an exec, so libc's are live from its first instruction. */
struct nmt_probes;

struct nmt_probes *nmt_probes_new(struct nmt_prober *prober, bool own_child);
void nmt_probes_free(struct nmt_probes *probes);

/*
 * Probes the process's new images. `mapped_at` is when the process began to run them unprobed, or
 * 0 if it did not. A failure is also left on the process, as a warning.
 */
bool nmt_probes_update(struct nmt_probes *probes, struct nmt_process *process, uint64_t mapped_at,
                       GError **error);

/* Gives a child the probes of its parent. */
void nmt_probes_inherit(struct nmt_probes *probes, const struct nmt_probes *parent,
                        struct nmt_process *child, uint64_t forked_at);

void nmt_probes_thread_exited(struct nmt_probes *probes, struct nmt_process *process, pid_t tid,
                              uint64_t exited_at);

/* Drops the probes that an exec has cut off from the process. */
void nmt_probes_execed(struct nmt_probes *probes, struct nmt_process *process, bool by_other_thread,
                       uint64_t execed_at);

/* Once the new program has been read: gives up the shared probes of files that it does not map. */
void nmt_probes_drop_unmapped(struct nmt_probes *probes, const struct nmt_process *process);

/* After nmt_prober_stop_heap: leaves only the probes that the new plans have. */
void nmt_probes_replan(struct nmt_probes *probes, struct nmt_process *process);

void nmt_probes_clear(struct nmt_probes *probes);
