/*
 * The socket that `ctl` talks to. A request is one line, "VERB PID". The reply is a line, "ok",
 * "no" if that process is not traced here, or a message; then parts, each after its 8-byte size.
 */
#pragma once

#include "service/mailbox.h"

enum nmt_verb {
    NMT_VERB_KNOWS,    /* the part is "system" or "process" */
    NMT_VERB_SNAPSHOT, /* an encoded snapshot */
    NMT_VERB_BASELINE,
    NMT_VERB_DIFF,       /* two snapshots */
    NMT_VERB_STATISTICS, /* JSON */
    NMT_VERB_SHUTDOWN    /* the connection stays open until the tracer has reported */
};

extern const char *const nmt_verb_names[];

/* A new string: where the tracers of that user keep their sockets, named PID-RANDOM.sock. */
char *nmt_control_directory(uid_t owner);

struct nmt_control;

struct nmt_control *nmt_control_open(struct nmt_mailbox *mailbox, bool is_system, GError **error);
void nmt_control_close(struct nmt_control *control);
