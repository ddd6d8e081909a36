#include "source/bpf/ring.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "base/files.h"
#include "base/spool.h"
#include "base/threads.h"

#define SPOOLER_PAUSE_MICROSECONDS 500

struct nmt_ring {
    struct ring_buffer *buffer;
    nmt_event_handler *handler; /* these two are those of the last consume */
    void *data;
    uint32_t *asleep;
    int wakeups; /* edge-triggered, so that events which asked for no wakeup cause none */
    struct nmt_spool spool;
    GThread *spooler;
    bool is_diverted;
    int spooling; /* atomic */
};

static int on_record(void *data, void *record, size_t size)
{
    struct nmt_ring *ring = data;

    return ring->handler(ring->data, record, size) ? 0 : -EINTR;
}

static int spool_record(void *data, void *record, size_t size)
{
    struct nmt_ring *ring = data;

    return nmt_spool_add(&ring->spool, record, size) && g_atomic_int_get(&ring->spooling) ? 0
                                                                                          : -EINTR;
}

static int route_record(void *data, void *record, size_t size)
{
    return ((const struct nmt_ring *)data)->is_diverted ? spool_record(data, record, size)
                                                        : on_record(data, record, size);
}

struct nmt_ring *nmt_ring_open(int map, uint32_t *asleep, GError **error)
{
    struct nmt_ring *ring = g_new0(struct nmt_ring, 1);
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};

    ring->asleep = asleep;
    ring->buffer = ring_buffer__new(map, route_record, ring, NULL);
    ring->wakeups = ring->buffer ? epoll_create1(EPOLL_CLOEXEC) : -1;
    if (ring->wakeups >= 0 && epoll_ctl(ring->wakeups, EPOLL_CTL_ADD, map, &edge) == 0)
        return ring;
    nmt_fail_errno(error, "cannot map the ring buffer");
    nmt_ring_free(ring);
    return NULL;
}

void nmt_ring_free(struct nmt_ring *ring)
{
    if (!ring)
        return;
    ring_buffer__free(ring->buffer);
    nmt_spool_clear(&ring->spool);
    nmt_fd_close(&ring->wakeups);
    g_free(ring);
}

static bool consume(struct nmt_ring *ring, nmt_event_handler *handler, void *data)
{
    size_t size;

    ring->handler = handler;
    ring->data = data;
    for (void *record; (record = nmt_spool_next(&ring->spool, &size));)
        if (on_record(ring, record, size) != 0)
            return false;
    return ring_buffer__consume(ring->buffer) >= 0;
}

static void *spool(void *data)
{
    struct nmt_ring *ring = data;

    while (g_atomic_int_get(&ring->spooling) && ring_buffer__consume(ring->buffer) >= 0)
        g_usleep(SPOOLER_PAUSE_MICROSECONDS);
    return NULL;
}

void nmt_ring_spool_begin(struct nmt_ring *ring)
{
    ring->spooling = ring->is_diverted = true;
    /* If the thread cannot start, the ring may fill, and what is lost then is counted. */
    ring->spooler = nmt_thread_start("spool", spool, ring, NULL);
}

void nmt_ring_spool_end(struct nmt_ring *ring)
{
    g_atomic_int_set(&ring->spooling, false);
    if (ring->spooler)
        g_thread_join(ring->spooler);
    ring->is_diverted = false;
}

bool nmt_ring_consume(struct nmt_ring *ring, nmt_event_handler *handler, void *data)
{
    __atomic_store_n(ring->asleep, 0, __ATOMIC_SEQ_CST);
    return consume(ring, handler, data);
}

int nmt_ring_sleep(struct nmt_ring *ring, nmt_event_handler *handler, void *data)
{
    struct epoll_event stale;

    epoll_wait(ring->wakeups, &stale, 1, 0);
    __atomic_store_n(ring->asleep, 1, __ATOMIC_SEQ_CST);
    /* An event from just before the flag was set woke nobody, and one since has used it up. */
    bool may_sleep =
        consume(ring, handler, data) && __atomic_load_n(ring->asleep, __ATOMIC_SEQ_CST);
    return may_sleep ? ring->wakeups : -1;
}
