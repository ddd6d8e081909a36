/* The threads that run jobs (core/job.h), and the watch on their deadlines. */
#pragma once

#include "base/error.h"
#include "core/job.h"

/* All functions are for the thread that owns the tables. */
struct nmt_workers;

struct nmt_workers *nmt_workers_new(GError **error);
/* Waits only for running jobs of the queues that keep order. No job is finished any more. */
void nmt_workers_free(struct nmt_workers *workers);

struct nmt_scheduler *nmt_workers_scheduler(struct nmt_workers *workers);

/* Readable while a job waits to be finished. The second asks the same without a system call. */
int nmt_workers_wakeup(const struct nmt_workers *workers);
bool nmt_workers_have_results(const struct nmt_workers *workers);

/* Finishes the jobs that have run. */
void nmt_workers_collect(struct nmt_workers *workers);
/* Expires those past a deadline. Call it at least ten times a second while waiting for one. */
void nmt_workers_watch(struct nmt_workers *workers);

/* How many jobs of a queue are neither finished nor expired. */
unsigned nmt_workers_pending(const struct nmt_workers *workers, enum nmt_job_queue queue);
/* Whether any such job, but for readings, was caused by that time. */
bool nmt_workers_are_busy_with(const struct nmt_workers *workers, uint64_t time);
