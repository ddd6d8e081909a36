/* The processes under trace, and what is kept of those that have gone. */
#pragma once

#include "core/alarm.h"
#include "core/backlog.h"
#include "core/exits.h"
#include "core/job.h"
#include "core/process.h"
#include "core/source.h"

struct nmt_lookup;

/* At level sampled, processes take turns. */
enum nmt_turn_kind {
    NMT_TURN_OF_BURSTS,
    NMT_TURN_OF_CENSUS,
    NMT_TURN_KIND_COUNT
};

struct nmt_turn {
    uint64_t time; /* 0 before the first */
    uint64_t rss;
};

struct nmt_target {
    pid_t pid;
    struct nmt_process *process;
    bool own_child;
    bool dormant;       /* it has no tables of its own yet */
    bool needs_reading; /* these three: something has happened since the last one */
    bool needs_ledger;
    bool needs_interval;
    bool over_rss_alarm;
    uint64_t lost_before;     /* by the programs that it ran earlier */
    uint64_t lost_in_backlog; /* by this one */

    struct nmt_lookup *lookup; /* that its events wait for, or NULL */
    GArray *placed;            /* struct nmt_placed_probes, as last reported */
    unsigned probe_jobs;       /* under way, and not yet overdue */
    unsigned overdue_probe_jobs;

    uint64_t ticket;                   /* of the reading under way, or 0 */
    struct nmt_reading *fresh_reading; /* the answer to that, until its turn comes */
    uint64_t next_reading;
    uint64_t next_ledger;
    uint64_t rss;        /* when it was last looked at */
    uint64_t read_rss;   /* when its last reading was asked for */
    uint64_t dead_since; /* by its handle, with no exit event yet */
    uint64_t first_rss;  /* at the attach */
    uint64_t anonymous;  /* these two only in a service, whose RSS is much shared memory */
    uint64_t first_anonymous;
    struct nmt_turn turns[NMT_TURN_KIND_COUNT]; /* its last */
};

struct nmt_targets {
    struct nmt_context *context;
    struct nmt_source *source;
    struct nmt_scheduler *scheduler;
    struct nmt_backlog backlog;
    uint64_t lookups; /* how many there have been */
    GPtrArray *live;  /* in the order they began */
    GHashTable *by_pid;
    struct nmt_target *last_used;
    pid_t first_pid;                       /* the one that the user named, or 0 */
    struct nmt_process_info *first_exited; /* its tables, which are always kept */
    GError *first_error;                   /* why it could not be read or probed */
    struct nmt_exits exits;
    unsigned exits_under_way; /* neither live, nor yet among the exits */
    GPtrArray *intervals;     /* struct nmt_process_info, for the next tick */
    GArray *untraced_execs;   /* pid_t: they may match the filter now */
    GQueue alarms;            /* struct nmt_alarm */
    bool may_need_reading;    /* false spares the search of an idle system for one that does */
    uint64_t lost_events;     /* by those that are no longer live */
    uint64_t lost_stacks;
};

/* For core/life.h, which also sets up the backlog. */
void nmt_targets_init(struct nmt_targets *targets, struct nmt_context *context,
                      struct nmt_source *source, struct nmt_scheduler *scheduler);
/* No job may call back after this. */
void nmt_targets_clear(struct nmt_targets *targets);

static inline struct nmt_target *nmt_targets_find(struct nmt_targets *targets, pid_t pid)
{
    if (!targets->last_used || targets->last_used->pid != pid)
        targets->last_used = g_hash_table_lookup(targets->by_pid, GINT_TO_POINTER(pid));
    return targets->last_used;
}

static inline void nmt_targets_want_reading(struct nmt_targets *targets, struct nmt_target *target)
{
    targets->may_need_reading = target->needs_reading = true;
}

static inline void nmt_targets_submit(const struct nmt_targets *targets, struct nmt_job *job)
{
    targets->scheduler->submit(targets->scheduler, job);
}

/* For one that the source tracks already. Takes over `process`. */
struct nmt_target *nmt_targets_enlist(struct nmt_targets *targets, struct nmt_process *process);

/* Frees `target`, and returns its process. */
struct nmt_process *nmt_targets_delist(struct nmt_targets *targets, struct nmt_target *target);

/* Touching pages that are already mapped makes no event unless faults are sampled. */
void nmt_targets_check_rss(struct nmt_targets *targets, struct nmt_target *target);

/* Brings the process's count of lost events up to date. */
void nmt_targets_count_losses(const struct nmt_targets *targets, const struct nmt_target *target);

void nmt_targets_raise_alarm(struct nmt_targets *targets, pid_t pid, enum nmt_alarm_cause cause);
