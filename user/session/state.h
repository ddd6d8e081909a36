/* The inside of a tracer, for the files that do its jobs. */
#pragma once

#include "core/targets.h"
#include "session/sampler.h"
#include "source/bpf/cutoff.h"
#include "source/bpf/guard.h"
#include "source/bpf/overhead.h"

struct nmt_tracer {
    struct nmt_context context;
    struct nmt_capture *capture;
    struct nmt_guard *guard;
    struct nmt_cutoff *cutoff;
    struct nmt_prober *prober;
    struct nmt_targets targets;
    struct nmt_sampler *sampler;
    struct nmt_overhead overhead;
    bool overhead_settled; /* the warning is given, or there is nothing left to drop */
    uint64_t events;
    uint64_t drain_until;
    uint64_t next_chores;
    uint64_t stopped_at;

    uint64_t last_ticket;
    uint64_t next_reading; /* of any process */
    uint64_t next_hurried_reading;
    unsigned readings_under_way;
    guint reading_turn; /* these two go round the live processes */
    guint patrol_turn;
    uint64_t next_alarm_check;
    uint64_t next_census;
    uint64_t next_tick;
    GQueue ticks; /* struct nmt_snapshot */
};

/* tracer.c. Handles all that has happened so far. */
void nmt_tracer_drain(struct nmt_tracer *tracer);
void nmt_tracer_wait(struct nmt_tracer *tracer, int fd, int milliseconds);

/* refresh.c: keeping readings fresh within a budget, and noticing what no event reports. */
void nmt_refresh_tend(struct nmt_tracer *tracer, uint64_t now);
/* Reads `pid`, or all for 0, handling events meanwhile. */
void nmt_refresh_now(struct nmt_tracer *tracer, pid_t pid, bool only_changed);

/* census.c: finding the processes of a system. */
void nmt_census_scan(struct nmt_tracer *tracer);
void nmt_census_tend(struct nmt_tracer *tracer, uint64_t now);

/* throttle.c: the warning about overhead, and the drop to level pages. */
void nmt_throttle_tend(struct nmt_tracer *tracer, uint64_t now);

/* query.c. Whether freezing that process takes long enough for the ring to fill. */
bool nmt_query_is_long(void *tracer, pid_t pid);
/* Ends the open interval of every process. */
void nmt_query_tick(struct nmt_tracer *tracer, uint64_t now);
