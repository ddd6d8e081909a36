/* The inside of a tracer, for the files that do its work. */
#pragma once

#include "core/targets.h"
#include "session/workers.h"
#include "source/bpf/live.h"
#include "source/bpf/overhead.h"

/* For session/sampling.c. */
struct nmt_sampling {
    pid_t pid; /* these two: whom the bursts are aimed at, or 0 */
    uint64_t program;
    bool has_had_burst;
    bool has_dropped_mappings;
    uint64_t next_aim;
    uint64_t next_census;
};

struct nmt_tracer {
    struct nmt_context context;
    struct nmt_live_source *live;
    struct nmt_workers *workers;
    struct nmt_targets targets;
    struct nmt_overhead overhead;
    bool overhead_settled; /* the warning is given, or there is nothing left to drop */
    uint64_t events;
    uint64_t drain_until;
    uint64_t next_chores;
    uint64_t stopped_at;

    uint64_t last_ticket;
    GQueue answers; /* to requests for readings, for session/refresh.c */
    unsigned censuses_under_way;
    uint64_t censuses_taken;
    uint64_t last_census_cost; /* in CPU time */
    uint64_t last_census_ended;
    struct nmt_sampling sampling;
    uint64_t next_reading; /* of any process */
    uint64_t next_hurried_reading;
    guint reading_turn; /* these two go round the live processes */
    guint check_turn;
    uint64_t next_check;
    uint64_t next_alarm_check;
    uint64_t next_scan;
    struct nmt_cgroup_watch *cgroup_watch;
    uint64_t next_ledger_tending;
    uint64_t next_tick;
    GQueue ticks; /* struct nmt_snapshot */
};
