/*
 * A source whose events a test writes, with a scheduler whose jobs the test runs. Each process has
 * a name and one anonymous mapping, and nothing is probed.
 */
#pragma once

#include "core/job.h"
#include "core/source.h"

/* Where the mapping of every scripted process starts. */
#define NMT_SCRIPTED_BASE UINT64_C(0x10000000)

struct nmt_scripted_source {
    struct nmt_source source;
    struct nmt_scheduler scheduler;
    GQueue events;
    GQueue jobs;
    GHashTable *programs; /* what each pid is running now */
    GHashTable *tracked;  /* a set of pids */
    GArray *continued;    /* the pid of each held event that a probe job has dealt with */
};

struct nmt_scripted_source *nmt_scripted_new(void);
/* Drops the jobs that have not run. */
void nmt_scripted_free(struct nmt_scripted_source *script);

/* From now on the pid is this program. Handles opened before read nothing any more. */
void nmt_scripted_start(struct nmt_scripted_source *script, pid_t pid, const char *name,
                        uint64_t pages);
/* The same, but the pid is nobody's. */
void nmt_scripted_end(struct nmt_scripted_source *script, pid_t pid);

/* For the next poll. As in the kernel, a fork's child is tracked at once. */
void nmt_scripted_send(struct nmt_scripted_source *script, const struct nmt_event *event);

/* Runs and finishes jobs until none is left, but for those of `slow_pid`, which may be 0. */
void nmt_scripted_run_jobs(struct nmt_scripted_source *script, pid_t slow_pid);
/* Expires the oldest job that has a deadline, as if it had hung. Returns whether there was one. */
bool nmt_scripted_expire_job(struct nmt_scripted_source *script);
