/* A live trace: the loop that drains the ring, takes readings and watches the overhead. */
#pragma once

#include "proc/proc.h"
#include "snapshot/snapshot.h"
#include "tracer/context.h"

struct nmt_tracer_status {
    uint64_t elapsed;
    uint64_t events;
    uint64_t live_bytes; /* of malloc blocks, or of sampled pages at level pages */
    uint64_t lost_events;
    uint64_t lost_stacks;
};

struct nmt_tracer;

/* `own_child` says that `proc` comes from nmt_launch_prepare, and has not been released. */
struct nmt_tracer *nmt_tracer_start(const struct nmt_trace_options *options, struct nmt_proc *proc,
                                    bool own_child, GError **error);
/* Returns once every probe is gone. */
void nmt_tracer_free(struct nmt_tracer *tracer);

/*
 * Does what is due, then waits a few milliseconds at most for events or for `fd` to be readable.
 * Returns false once every traced process has exited.
 */
bool nmt_tracer_step(struct nmt_tracer *tracer, int fd);

struct nmt_tracer_status nmt_tracer_status(struct nmt_tracer *tracer);

/* Takes a last reading of each process, ends the events, and starts removing the probes. */
void nmt_tracer_stop(struct nmt_tracer *tracer);

/* After nmt_tracer_stop. */
struct nmt_snapshot *nmt_tracer_snapshot(struct nmt_tracer *tracer);
