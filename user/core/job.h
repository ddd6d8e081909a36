/*
 * The job seam: slow work runs on a worker, and its result comes back to the thread that owns the
 * tables. A job is the first member of a struct that holds all it needs and all that it finds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum nmt_job_queue {
    NMT_QUEUE_FILES,    /* several at once: what a process's events wait for */
    NMT_QUEUE_READINGS, /* one at a time, and no query waits for them unless it asks to */
    NMT_QUEUE_PROBES,   /* these two strictly in order */
    NMT_QUEUE_EXITS,
    NMT_QUEUE_COUNT
};

struct nmt_job;

struct nmt_job_type {
    enum nmt_job_queue queue;
    /* The deadlines: how long `run` may block without using the CPU, and how long it may take. */
    uint64_t longest_block;
    uint64_t longest_run;
    /* On a worker. It may outlive the trace, unless its queue is one that keeps order. */
    void (*run)(struct nmt_job *job);
    /* Past a deadline, while `run` may still be writing its results. NULL if it has no deadline. */
    void (*expire)(struct nmt_job *job);
    /* After `run`. A job that has expired gets this too, if its queue keeps order. */
    void (*finish)(struct nmt_job *job);
    /* Last, on either thread. */
    void (*free)(struct nmt_job *job);
};

struct nmt_job {
    const struct nmt_job_type *type;
    pid_t pid;
    uint64_t caused_at; /* the time of the event that needs it */
    uint64_t cost;      /* of `run`, in CPU time; for `finish` */
    bool has_expired;
};

struct nmt_scheduler {
    /* Takes over the job, and never calls back before it has returned. */
    void (*submit)(struct nmt_scheduler *scheduler, struct nmt_job *job);
};
