/*
 * Level sampled: a thread that puts allocator probes into one process at a time, and takes them out
 * again, so that what they cost stays within a budget. A process that allocates little keeps them.
 */
#pragma once

#include "core/samples.h"
#include "proc/proc.h"
#include "source/bpf/prober.h"

struct nmt_burst_subject {
    struct nmt_proc *proc; /* NULL for none */
    uint64_t program;
    GPtrArray *images; /* all that it maps */
    bool ignores_signal_stacks;
};

struct nmt_bursts;

/* `budget` is a percentage of one core. */
struct nmt_bursts *nmt_bursts_start(struct nmt_capture *capture, struct nmt_prober *prober,
                                    double budget, GError **error);
void nmt_bursts_free(struct nmt_bursts *bursts);

/* Takes references of its own. A burst goes on while the program and its allocators are the same.
 */
void nmt_bursts_aim(struct nmt_bursts *bursts, const struct nmt_burst_subject *subject);

/* What has happened to the present subject since the last call. */
struct nmt_burst_tally nmt_bursts_take_tally(struct nmt_bursts *bursts);

/* Whether the probes on mapping calls, which are never taken out, use up most of the budget. */
bool nmt_bursts_are_crowded_out(struct nmt_bursts *bursts);
