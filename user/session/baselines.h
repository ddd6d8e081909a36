/* The moments that a client compares a live trace with. One thread at a time may use them. */
#pragma once

#include "snapshot/snapshot.h"

/* Zeroed, it has none. */
struct nmt_baselines {
    GQueue taken; /* oldest first */
};

void nmt_baselines_clear(struct nmt_baselines *baselines);

/* Of one process, or for pid 0 of all, which replaces every earlier one. */
void nmt_baselines_add(struct nmt_baselines *baselines, pid_t pid, struct nmt_snapshot *snapshot);

/* A new reference to the latest that covers `pid`, or NULL. */
struct nmt_snapshot *nmt_baselines_find(const struct nmt_baselines *baselines, pid_t pid);

/*
 * A new snapshot with the part of a baseline to compare `now` with. For a pid that is the process,
 * exited or not, but never an earlier one that had the pid.
 */
struct nmt_snapshot *nmt_baseline_narrow(const struct nmt_snapshot *baseline, pid_t pid,
                                         const struct nmt_snapshot *now);
