/* A live trace, of one process or of the system. Only one thread at a time may use a tracer. */
#pragma once

#include "core/alarm.h"
#include "core/context.h"
#include "proc/proc.h"
#include "snapshot/snapshot.h"

struct nmt_tracer;

/*
 * Traces `proc`, or if that is NULL every process that matches the options' filter. `own_child`
 * says that `proc` comes from nmt_launch_prepare, and has not been released.
 */
struct nmt_tracer *nmt_tracer_start(const struct nmt_trace_options *options, struct nmt_proc *proc,
                                    bool own_child, GError **error);
/* Returns once every probe is gone. */
void nmt_tracer_free(struct nmt_tracer *tracer);

/*
 * Does what is due, then waits a few milliseconds at most for events or for `fd` to be readable.
 * Returns false at the end: after the duration or an ending signal, or once every traced process
 * has exited, which in a trace of the system they never do.
 */
bool nmt_tracer_step(struct nmt_tracer *tracer, int fd);

/* Takes a last reading of each process, ends the events, and starts removing the probes. */
void nmt_tracer_stop(struct nmt_tracer *tracer);

/* 0 while a process is held. If two calls give the same other number, none was held in between. */
uint32_t nmt_tracer_hold_mark(const struct nmt_tracer *tracer);

struct nmt_tracer_status {
    uint64_t elapsed;
    uint64_t events;
    uint64_t live_bytes; /* of malloc blocks, or of sampled pages at level pages */
    bool live_is_measured;
    uint64_t lost_events;
    uint64_t lost_stacks;
    uint64_t processes; /* the rest: how full the tables are, for live processes */
    uint64_t exited_kept;
    uint64_t blocks;
    uint64_t most_blocks; /* of any one process, which is what the limit holds for */
    uint64_t stacks;
    uint64_t most_stacks;
    uint64_t page_samples;
    uint64_t bursts;
    uint64_t samples;
    uint64_t censuses;
};

struct nmt_tracer_status nmt_tracer_status(struct nmt_tracer *tracer);

/* The costly parts of a query. Without a reading, residency is the last one's, whose age is given.
 */
enum nmt_query_part {
    NMT_QUERY_READING = 1 << 0,
    NMT_QUERY_READING_IF_CHANGED = 1 << 1, /* in a system, spares the processes that are idle */
    NMT_QUERY_SITES = 1 << 2,
    NMT_QUERY_TIMELINE = 1 << 3,
    /* Walks every block to place resident bytes now. Sites imply it. With neither, the categories'
     * resident bytes are those of the timeline's last interval, and there are no regions or groups.
     */
    NMT_QUERY_RESIDENCY = 1 << 4,
    NMT_QUERY_CENSUS = 1 << 5, /* a new one. That of the options comes with the end of the trace. */
    NMT_QUERY_PEEK = 1 << 6,
    NMT_QUERY_BASELINE = NMT_QUERY_READING | NMT_QUERY_RESIDENCY | NMT_QUERY_SITES,
    NMT_QUERY_ALL = NMT_QUERY_BASELINE | NMT_QUERY_TIMELINE
};

/*
 * One consistent moment of `pid`, or of all processes for 0; no event is lost meanwhile. The
 * snapshot has no process if `pid` is not known. Also works after nmt_tracer_stop.
 */
struct nmt_snapshot *nmt_tracer_query(struct nmt_tracer *tracer, pid_t pid, unsigned parts);

bool nmt_tracer_knows(struct nmt_tracer *tracer, pid_t pid);

/*
 * With hands_out_ticks: the oldest interval not yet taken, or NULL. It is a snapshot without
 * tables, of the processes that changed, each with one interval and its timed events.
 */
struct nmt_snapshot *nmt_tracer_take_tick(struct nmt_tracer *tracer);

/* Returns false if none waits. */
bool nmt_tracer_take_alarm(struct nmt_tracer *tracer, struct nmt_alarm *alarm);
