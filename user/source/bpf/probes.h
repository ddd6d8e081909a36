/* Keeping the allocators of each process probed, as it loads code, loses threads, forks and execs.
 */
#pragma once

#include "core/process.h"
#include "source/bpf/uprobes.h"

/* What all processes share: the programs, and each binary's plan. */
struct nmt_prober;

/* With `everywhere`, each file is probed once, in every process on the host. */
struct nmt_prober *nmt_prober_new(struct nmt_uprobe_programs programs,
                                  struct nmt_plan_options options, bool everywhere);
void nmt_prober_free(struct nmt_prober *prober);

/* Plans made from now on leave allocators alone. */
void nmt_prober_stop_heap(struct nmt_prober *prober);
/* Plans made from now on see returns at their instructions. Returns false if they did already. */
bool nmt_prober_avoid_return_probes(struct nmt_prober *prober);

/* The probes of one pid. They outlast an exec, so libc's are live from its first instruction. */
struct nmt_probes;

struct nmt_probes *nmt_probes_new(struct nmt_prober *prober, bool own_child);
void nmt_probes_free(struct nmt_probes *probes);

/* Probes the process's new images. A failure is also left on the process, as a warning. */
bool nmt_probes_update(struct nmt_probes *probes, struct nmt_process *process, GError **error);
/* Follows that. `mapped_at` is when the process began to run them unprobed, or 0 if it did not. */
void nmt_probes_note_gaps(struct nmt_probes *probes, struct nmt_process *process,
                          uint64_t mapped_at);

/* Gives a child the probes of its parent. The second call is for one that was not held. */
void nmt_probes_inherit(struct nmt_probes *probes, const struct nmt_probes *parent,
                        struct nmt_process *child);
void nmt_probes_note_fork_gap(const struct nmt_probes *probes, struct nmt_process *child,
                              uint64_t forked_at);

void nmt_probes_thread_exited(struct nmt_probes *probes, struct nmt_process *process, pid_t tid,
                              uint64_t exited_at);

/* Drops the probes that an exec has cut off from the process. */
void nmt_probes_execed(struct nmt_probes *probes, struct nmt_process *process,
                       const struct nmt_event *exec);

/*
 * Gives up the probes of files that it does not map. Such a file may be rewritten in place and
 * loaded again, and breakpoints at the old offsets would corrupt it.
 */
void nmt_probes_drop_unmapped(struct nmt_probes *probes, const struct nmt_process *process);

/* After the prober's plans have changed. */
void nmt_probes_replan(struct nmt_probes *probes, struct nmt_process *process);

bool nmt_probes_any(const struct nmt_probes *probes);
/* Whether it has any, or its new images would get some. */
bool nmt_probes_need_return_probes(const struct nmt_probes *probes,
                                   const struct nmt_process *process);

/* These warn, and mark the process inexact, if probes no longer fire. */
void nmt_probes_check(const struct nmt_probes *probes, struct nmt_process *process,
                      const struct nmt_reading *reading);
void nmt_probes_code_replaced(const struct nmt_probes *probes, struct nmt_process *process,
                              uint64_t inode);

void nmt_probes_clear(struct nmt_probes *probes);
