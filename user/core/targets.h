/* The pids under trace: how they are taken on, and what is left of them when they go. */
#pragma once

#include "core/exits.h"
#include "session/tracer.h"
#include "source/bpf/probes.h"

struct nmt_target {
    pid_t pid;
    struct nmt_process *process;
    struct nmt_probes *probes;
    bool own_child;
    bool dormant;       /* it has no program of its own yet */
    bool needs_reading; /* these three: something has happened since the last one */
    bool needs_ledger;
    bool needs_interval;
    bool over_rss_alarm;
    bool returns_are_unsafe;
    uint64_t lost_before; /* by the programs that it ran earlier */
    uint64_t ticket;      /* of the reading under way, or 0 */
    uint64_t next_reading;
    uint64_t next_ledger;
    uint64_t rss;        /* when it was last looked at */
    uint64_t read_rss;   /* when its last reading was asked for */
    uint64_t dead_since; /* by its pidfd, with no exit event yet */
};

struct nmt_targets {
    struct nmt_context *context;
    struct nmt_capture *capture;
    struct nmt_prober *prober;
    GPtrArray *live; /* in the order they began */
    GHashTable *by_pid;
    struct nmt_target *last_used;
    pid_t first_pid;                       /* the one that the user named, or 0 */
    struct nmt_process_info *first_exited; /* its tables, which are always kept */
    struct nmt_exits exits;
    GPtrArray *intervals;  /* struct nmt_process_info, for the next tick */
    GArray *strangers;     /* pid_t: they called exec, and may match the filter now */
    GQueue alarms;         /* struct nmt_alarm */
    bool may_need_reading; /* false spares the search of an idle system for one that does */
    uint64_t lost_events;  /* by those that are no longer live */
    uint64_t lost_stacks;
};

void nmt_targets_init(struct nmt_targets *targets, struct nmt_context *context,
                      struct nmt_capture *capture, struct nmt_prober *prober);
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

/* A running process is read and probed at once; our own child when it execs. */
bool nmt_targets_add(struct nmt_targets *targets, struct nmt_proc *proc, bool own_child,
                     GError **error);

/* Probes its new images. nmt_probes_note_gaps must follow. */
bool nmt_targets_probe(struct nmt_targets *targets, struct nmt_target *target, GError **error);

/* For one that the kernel side has taken on already. Takes over `process`. */
struct nmt_target *nmt_targets_enlist(struct nmt_targets *targets, struct nmt_process *process);

/* Moves its tables to the history, and frees `target`. */
void nmt_targets_end(struct nmt_targets *targets, struct nmt_target *target, uint64_t time,
                     uint64_t peak_rss);

/* Stops tracing it, and frees `target` with its tables. */
void nmt_targets_drop(struct nmt_targets *targets, struct nmt_target *target);

/* Touching pages that are already mapped makes no event at levels detail and summary. */
void nmt_targets_check_rss(struct nmt_targets *targets, struct nmt_target *target);

/* Brings the process's count of lost events up to date. */
void nmt_targets_count_losses(const struct nmt_targets *targets, const struct nmt_target *target);

void nmt_targets_close_interval(struct nmt_targets *targets, struct nmt_target *target,
                                uint64_t now);
void nmt_targets_raise_alarm(struct nmt_targets *targets, pid_t pid, enum nmt_alarm_cause cause);
