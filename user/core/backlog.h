/*
 * Keeping the events of a process that waits for a job, while those of all others go on. Each
 * process's events stay in order, and a fork keeps its place among its parent's and its child's.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/spool.h"
#include "records.h"

struct nmt_backlog_client {
    bool (*must_wait)(void *data, const struct nmt_event *event);
    void (*apply)(void *data, const struct nmt_event *event, size_t size);
    void *data;
};

struct nmt_backlog {
    struct nmt_backlog_client client;
    GHashTable *queues; /* by pid; only of those that have events waiting */
    guint queue_count;
    uint64_t bytes;
    uint64_t limit;
};

/*
 * Past half of `limit` bytes, events lose their stacks. Past 7/8, allocator calls are lost; and
 * past all of it, every event that does not begin or end a process or a hold. NMT_EVENT_LOSS takes
 * their place.
 */
void nmt_backlog_init(struct nmt_backlog *backlog, struct nmt_backlog_client client,
                      uint64_t limit);
void nmt_backlog_clear(struct nmt_backlog *backlog);

/* Whether the event has to go behind others. */
bool nmt_backlog_is_behind(const struct nmt_backlog *backlog, const struct nmt_event *event);
void nmt_backlog_add(struct nmt_backlog *backlog, const struct nmt_event *event, size_t size);

/* Applies the events that need no longer wait, now that a job of `pid` is done. */
void nmt_backlog_resume(struct nmt_backlog *backlog, pid_t pid);
