#include "core/backlog.h"

#include <string.h>

struct queue {
    struct nmt_spool events;
    struct nmt_event *last_loss; /* the newest event, if that is a loss */
};

static void free_queue(void *data)
{
    nmt_spool_clear(&((struct queue *)data)->events);
    g_free(data);
}

void nmt_backlog_init(struct nmt_backlog *backlog, struct nmt_backlog_client client, uint64_t limit)
{
    *backlog = (struct nmt_backlog){.client = client,
                                    .queues = g_hash_table_new_full(NULL, NULL, NULL, free_queue),
                                    .limit = limit};
}

void nmt_backlog_clear(struct nmt_backlog *backlog)
{
    g_clear_pointer(&backlog->queues, g_hash_table_unref);
}

static struct queue *queue_of(const struct nmt_backlog *backlog, uint32_t pid)
{
    return g_hash_table_lookup(backlog->queues, GUINT_TO_POINTER(pid));
}

bool nmt_backlog_is_behind(const struct nmt_backlog *backlog, const struct nmt_event *event)
{
    return queue_of(backlog, event->pid) ||
           (event->type == NMT_EVENT_FORK && queue_of(backlog, event->detail));
}

static struct queue *make_queue(struct nmt_backlog *backlog, uint32_t pid)
{
    if (!queue_of(backlog, pid)) {
        g_hash_table_insert(backlog->queues, GUINT_TO_POINTER(pid), g_new0(struct queue, 1));
        backlog->queue_count++;
    }
    return queue_of(backlog, pid);
}

static void push(struct nmt_backlog *backlog, uint32_t pid, const struct nmt_event *event,
                 size_t size)
{
    struct queue *queue = make_queue(backlog, pid);

    nmt_spool_add(&queue->events, event, size);
    queue->last_loss = NULL;
    backlog->bytes += size;
}

static bool has_room(const struct nmt_backlog *backlog, const struct nmt_event *event)
{
    if (event->type <= NMT_EVENT_RELEASE)
        return backlog->bytes < backlog->limit - backlog->limit / 8;
    return backlog->bytes < backlog->limit || event->type >= NMT_EVENT_FORK ||
           event->flags & NMT_FLAG_HELD;
}

void nmt_backlog_add(struct nmt_backlog *backlog, const struct nmt_event *event, size_t size)
{
    if (!has_room(backlog, event)) {
        struct nmt_event loss = {.type = NMT_EVENT_LOSS, .pid = event->pid, .time = event->time};
        struct queue *queue = make_queue(backlog, event->pid);

        if (!queue->last_loss) {
            push(backlog, event->pid, &loss, sizeof(loss));
            queue->last_loss = nmt_spool_newest(&queue->events, sizeof(loss));
        }
        queue->last_loss->size++;
    } else if (event->flags & NMT_FLAG_STACK_COPY && backlog->bytes > backlog->limit / 2) {
        struct nmt_event bare = *event;

        bare.flags &= (uint16_t)~NMT_FLAG_STACK_COPY;
        push(backlog, event->pid, &bare, sizeof(bare));
    } else {
        push(backlog, event->pid, event, size);
        if (event->type == NMT_EVENT_FORK)
            push(backlog, event->detail, event, size);
    }
}

/* Takes the fork out of the other process's queue, if it has come to the front there too. */
static bool take_twin(struct nmt_backlog *backlog, const struct nmt_event *fork, uint32_t other)
{
    struct nmt_spool *events = &queue_of(backlog, other)->events;
    size_t size;
    const struct nmt_event *twin = nmt_spool_peek(events, &size);

    if (twin->type != NMT_EVENT_FORK || memcmp(twin, fork, sizeof(*fork)) != 0)
        return false;
    nmt_spool_next(events, &size);
    backlog->bytes -= size;
    return true;
}

static void resume_one(struct nmt_backlog *backlog, uint32_t pid, GQueue *freed)
{
    const struct nmt_backlog_client *client = &backlog->client;
    struct queue *queue = queue_of(backlog, pid);
    size_t size;

    if (!queue)
        return;
    for (const struct nmt_event *event; (event = nmt_spool_peek(&queue->events, &size));) {
        if (client->must_wait(client->data, event))
            return;
        if (event->type == NMT_EVENT_FORK) {
            uint32_t other = event->pid == pid ? event->detail : event->pid;

            if (!take_twin(backlog, event, other))
                return;
            g_queue_push_tail(freed, GUINT_TO_POINTER(other));
        }
        event = nmt_spool_next(&queue->events, &size);
        backlog->bytes -= size;
        client->apply(client->data, event, size);
    }
    g_hash_table_remove(backlog->queues, GUINT_TO_POINTER(pid));
    backlog->queue_count--;
}

void nmt_backlog_resume(struct nmt_backlog *backlog, pid_t pid)
{
    GQueue freed = G_QUEUE_INIT;

    for (uint32_t next = (uint32_t)pid; next; next = GPOINTER_TO_UINT(g_queue_pop_head(&freed)))
        resume_one(backlog, next, &freed);
}
