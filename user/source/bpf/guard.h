/*
 * The guard keeps targets from harm when the tracer is busy, stopped or killed. It ends holds that
 * the tracer does not, takes breakpoints out of copied code, and removes those that a killed tracer
 * left. It stays a moment after the trace, for a copy that was taken before the probes went.
 */
#pragma once

#include "source/bpf/capture.h"

struct nmt_guard_options {
    /* A process outlasts the tracer's, but forking is not for a library. Otherwise it is a thread.
     */
    bool is_process;
    /* A held command shares our process group, which must not be orphaned while it is stopped. */
    bool keeps_process_group;
};

struct nmt_guard;

/* Call it before any uprobe is attached, which a forked guard would keep in place. */
struct nmt_guard *nmt_guard_start(struct nmt_capture *capture, struct nmt_guard_options options,
                                  GError **error);

/* Becomes readable when the trace must end: the guard has died, or a target waits too long. */
int nmt_guard_alarm(const struct nmt_guard *guard);

/* 0 for a thread. */
pid_t nmt_guard_pid(const struct nmt_guard *guard);

/* Once every probe is gone. */
void nmt_guard_free(struct nmt_guard *guard);
