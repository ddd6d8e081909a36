/* What attach, run and system share: signals, the status line, and the report at the end. */
#pragma once

#include <sys/signalfd.h>

#include "cli/settings.h"
#include "session/tracer.h"

struct nmt_session {
    struct nmt_settings *settings;
    struct nmt_tracer *tracer;
    struct nmt_service *service;
    int signals;
    sigset_t ending_signals;
    sigset_t original_mask;
    struct rlimit original_files;
    pid_t child; /* which other signals are passed on to, or 0 */
    bool shows_status;
    bool trims;    /* it gives freed memory back to the host */
    bool explains; /* its status is its progress */
};

/* Comes first: from here on, a signal waits for the loop. */
void nmt_session_begin(struct nmt_session *session, struct nmt_settings *settings,
                       bool passes_signals);

/* `proc` is NULL for the system. */
bool nmt_session_start(struct nmt_session *session, struct nmt_proc *proc, GError **error);
void nmt_session_abandon(struct nmt_session *session);

/* `pid` is 0 for the system. */
void nmt_session_announce(const struct nmt_session *session, pid_t pid, const char *name);

/* Traces to the end, reports, and removes the probes. Returns whether all was written. */
bool nmt_session_finish(struct nmt_session *session, FILE *usual);

/* Passes a signal on to the child, unless the terminal has sent it one too. */
void nmt_session_pass_on(const struct nmt_session *session, const struct signalfd_siginfo *signal);

void nmt_session_show_progress(const struct nmt_session *session, uint64_t elapsed,
                               const char *work);
