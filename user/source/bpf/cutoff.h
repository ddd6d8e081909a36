/*
 * Ending a trace on time. A thread of its own stops the events and removes the probes, so nothing
 * that the tracer's thread is busy with, or blocked in, can keep them in the target.
 */
#pragma once

#include <signal.h>

#include "source/bpf/capture.h"

struct nmt_cutoff_options {
    const sigset_t *signals; /* or NULL */
    int guard_alarm;
    uint64_t grace; /* from the end to the cut, for a last reading that the events still match */
};

struct nmt_cutoff;

struct nmt_cutoff *nmt_cutoff_start(struct nmt_capture *capture, struct nmt_cutoff_options options,
                                    GError **error);
void nmt_cutoff_free(struct nmt_cutoff *cutoff);

/* Makes the trace end at that time, unless it has ended. */
void nmt_cutoff_set(struct nmt_cutoff *cutoff, uint64_t time);

bool nmt_cutoff_has_ended(const struct nmt_cutoff *cutoff);
/* Whether probes may have begun to go by that time. */
bool nmt_cutoff_had_cut(const struct nmt_cutoff *cutoff, uint64_t time);
bool nmt_cutoff_was_alarmed(const struct nmt_cutoff *cutoff);

/* Cuts without further grace. Returns the time of the cut, which may have been earlier. */
uint64_t nmt_cutoff_finish(struct nmt_cutoff *cutoff);
