#include "service/mailbox.h"

#include <event2/thread.h>

#include "service/statistics.h"

static void free_request(void *data)
{
    struct nmt_request *request = data;

    nmt_snapshot_free(request->snapshot);
    json_decref(request->statistics);
    g_free(request);
}

static void deliver_answers(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    const struct nmt_mailbox *mailbox = data;

    for (struct nmt_request *request; (request = g_async_queue_try_pop(mailbox->answers));
         free_request(request))
        request->answered(request);
}

void nmt_mailbox_init(struct nmt_mailbox *mailbox)
{
    evthread_use_pthreads();
    mailbox->events = event_base_new();
    mailbox->questions = g_async_queue_new_full(free_request);
    mailbox->answers = g_async_queue_new_full(free_request);
    mailbox->answers_waiting = event_new(mailbox->events, -1, 0, deliver_answers, mailbox);
}

void nmt_mailbox_clear(struct nmt_mailbox *mailbox)
{
    event_free(mailbox->answers_waiting);
    g_async_queue_unref(mailbox->answers);
    g_async_queue_unref(mailbox->questions);
    event_base_free(mailbox->events);
}

void nmt_mailbox_post(struct nmt_mailbox *mailbox, struct nmt_request request)
{
    g_async_queue_push(mailbox->questions, g_memdup2(&request, sizeof(request)));
}

bool nmt_mailbox_answer(struct nmt_mailbox *mailbox, struct nmt_tracer *tracer,
                        const struct nmt_trace_options *options)
{
    struct nmt_request *request = g_async_queue_try_pop(mailbox->questions);
    if (!request)
        return true;

    uint64_t started = nmt_clock_now();
    request->is_known = !request->pid || nmt_tracer_knows(tracer, request->pid);
    bool ends = request->is_known && request->question == NMT_ASK_SHUTDOWN;
    if (request->is_known && request->question == NMT_ASK_SNAPSHOT)
        request->snapshot = nmt_tracer_query(tracer, request->pid, request->parts);
    if (request->is_known && request->question == NMT_ASK_STATISTICS)
        request->statistics = nmt_statistics(tracer, options);
    request->cost = nmt_clock_now() - started;
    g_async_queue_push(mailbox->answers, request);
    event_active(mailbox->answers_waiting, 0, 0);
    return !ends;
}
