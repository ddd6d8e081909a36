/* The pids under trace, and their life: attach, fork, exec and exit. */
#pragma once

#include "snapshot/snapshot.h"
#include "tracer/probes.h"

struct nmt_target {
    pid_t pid;
    struct nmt_process *process;     /* NULL once it has exited */
    struct nmt_probes *probes;       /* the same */
    struct nmt_process_info *frozen; /* its tables then */
    bool own_child;
    bool dormant;         /* it has no program of its own yet */
    uint64_t lost_before; /* by the programs that it ran earlier */
    uint64_t ticket;      /* of the reading under way, or 0 */
    uint64_t next_reading;
    uint64_t dead_since; /* by its pidfd, with no exit event yet */
};

struct nmt_targets {
    struct nmt_context *context;
    struct nmt_capture *capture;
    struct nmt_prober *prober;
    GPtrArray *all;   /* in the order they began */
    GHashTable *live; /* by pid */
    struct nmt_target *last_used;
    uint32_t holds_ended;
    unsigned forgotten; /* exited children that there was no room to keep */
};

void nmt_targets_init(struct nmt_targets *targets, struct nmt_context *context,
                      struct nmt_capture *capture, struct nmt_prober *prober);
void nmt_targets_clear(struct nmt_targets *targets);

/* A running process is read and probed at once; our own child when it execs. */
bool nmt_targets_add(struct nmt_targets *targets, struct nmt_proc *proc, bool own_child,
                     GError **error);

void nmt_targets_handle(struct nmt_targets *targets, const struct nmt_event *event, size_t size);

/* For an exit whose event was lost. */
void nmt_targets_end(struct nmt_targets *targets, struct nmt_target *target, uint64_t time);

/* Brings the process's count of lost events up to date. */
void nmt_targets_count_losses(const struct nmt_targets *targets, const struct nmt_target *target);
