/* Requests from the servers' thread to the tracer's, which answers them between its steps. */
#pragma once

#include <event2/event.h>
#include <jansson.h>

#include "session/tracer.h"

enum nmt_question {
    NMT_ASK_KNOWS,
    NMT_ASK_SNAPSHOT,
    NMT_ASK_STATISTICS,
    NMT_ASK_SHUTDOWN
};

struct nmt_request {
    enum nmt_question question;
    pid_t pid; /* 0 for all */
    unsigned parts;
    void (*answered)(const struct nmt_request *request); /* on the servers' thread */
    void *data;

    bool is_known;
    uint64_t cost; /* how long the tracer took */
    struct nmt_snapshot *snapshot;
    json_t *statistics;
};

struct nmt_mailbox {
    struct event_base *events; /* the servers' loop */
    GAsyncQueue *questions;
    GAsyncQueue *answers;
    struct event *answers_waiting;
};

void nmt_mailbox_init(struct nmt_mailbox *mailbox);
/* Drops the requests that are left. */
void nmt_mailbox_clear(struct nmt_mailbox *mailbox);

void nmt_mailbox_post(struct nmt_mailbox *mailbox, struct nmt_request request);

/* Answers one request at most, so that tracing goes on in between. Returns false for a shutdown. */
bool nmt_mailbox_answer(struct nmt_mailbox *mailbox, struct nmt_tracer *tracer,
                        const struct nmt_trace_options *options);
