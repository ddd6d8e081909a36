#include "service/mailbox.h"

#include <event2/thread.h>

#include "service/statistics.h"

static void free_letter(void *data)
{
    struct nmt_letter *letter = data;

    nmt_snapshot_free(letter->snapshot);
    json_decref(letter->statistics);
    g_free(letter);
}

static void deliver_answers(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    const struct nmt_mailbox *mailbox = data;

    for (struct nmt_letter *letter; (letter = g_async_queue_try_pop(mailbox->answers));
         free_letter(letter))
        letter->answered(letter);
}

void nmt_mailbox_init(struct nmt_mailbox *mailbox)
{
    evthread_use_pthreads();
    mailbox->events = event_base_new();
    mailbox->questions = g_async_queue_new_full(free_letter);
    mailbox->answers = g_async_queue_new_full(free_letter);
    mailbox->answers_waiting = event_new(mailbox->events, -1, 0, deliver_answers, mailbox);
}

void nmt_mailbox_clear(struct nmt_mailbox *mailbox)
{
    event_free(mailbox->answers_waiting);
    g_async_queue_unref(mailbox->answers);
    g_async_queue_unref(mailbox->questions);
    event_base_free(mailbox->events);
}

void nmt_mailbox_post(struct nmt_mailbox *mailbox, struct nmt_letter letter)
{
    g_async_queue_push(mailbox->questions, g_memdup2(&letter, sizeof(letter)));
}

bool nmt_mailbox_answer(struct nmt_mailbox *mailbox, struct nmt_tracer *tracer,
                        const struct nmt_trace_options *options)
{
    struct nmt_letter *letter = g_async_queue_try_pop(mailbox->questions);
    if (!letter)
        return true;

    uint64_t started = nmt_clock_now();
    letter->is_known = !letter->pid || nmt_tracer_knows(tracer, letter->pid);
    bool ends = letter->is_known && letter->question == NMT_ASK_SHUTDOWN;
    if (letter->is_known && letter->question == NMT_ASK_SNAPSHOT)
        letter->snapshot = nmt_tracer_query(tracer, letter->pid, letter->parts);
    if (letter->is_known && letter->question == NMT_ASK_STATISTICS)
        letter->statistics = nmt_statistics(tracer, options);
    letter->cost = nmt_clock_now() - started;
    g_async_queue_push(mailbox->answers, letter);
    event_active(mailbox->answers_waiting, 0, 0);
    return !ends;
}
