#include "source/bpf/links.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/threads.h"

#define MAX_CLOSERS 16

struct nmt_links {
    volatile struct nmt_guard_state *state;
    GMutex lock; /* guards the rest */
    GCond closer_left;
    GHashTable *open; /* struct nmt_link, by id */
    GQueue closing;
    guint last_id;
    unsigned closers;
    bool is_cut;
};

struct nmt_links *nmt_links_new(volatile struct nmt_guard_state *state)
{
    struct nmt_links *links = g_new(struct nmt_links, 1);

    *links = (struct nmt_links){.state = state, .open = g_hash_table_new(NULL, NULL)};
    g_mutex_init(&links->lock);
    g_cond_init(&links->closer_left);
    return links;
}

void nmt_links_free(struct nmt_links *links)
{
    if (!links)
        return;
    nmt_links_cut(links);
    g_mutex_lock(&links->lock);
    while (links->closers)
        g_cond_wait(&links->closer_left, &links->lock);
    g_mutex_unlock(&links->lock);
    g_hash_table_unref(links->open);
    g_cond_clear(&links->closer_left);
    g_mutex_clear(&links->lock);
    g_free(links);
}

static void count(const struct nmt_links *links, int changing, int with_return_probes)
{
    __atomic_add_fetch(&links->state->links_changing, changing, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&links->state->return_probes, with_return_probes, __ATOMIC_SEQ_CST);
}

static void *close_queued(void *data)
{
    struct nmt_links *links = data;

    g_mutex_lock(&links->lock);
    for (struct nmt_link *link; (link = g_queue_pop_head(&links->closing)); g_free(link)) {
        g_mutex_unlock(&links->lock);
        count(links, 1, 0);
        if (link->perf)
            bpf_link__destroy(link->perf);
        else
            close(link->multi);
        count(links, -1, -link->has_return_probes);
        g_mutex_lock(&links->lock);
    }
    links->closers--;
    g_cond_signal(&links->closer_left);
    g_mutex_unlock(&links->lock);
    return NULL;
}

void nmt_links_close(struct nmt_links *links, guint id)
{
    void *link = NULL;

    g_mutex_lock(&links->lock);
    if (g_hash_table_steal_extended(links->open, GUINT_TO_POINTER(id), NULL, &link))
        g_queue_push_tail(&links->closing, link);
    bool needs_closer = link && links->closers < MAX_CLOSERS;
    links->closers += needs_closer;
    g_mutex_unlock(&links->lock);
    if (!needs_closer)
        return;

    GThread *closer = nmt_thread_start("close links", close_queued, links, NULL);
    if (closer)
        g_thread_unref(closer);
    else
        close_queued(links);
}

bool nmt_links_expect(struct nmt_links *links, bool has_return_probes)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&links->lock);

    if (!links->is_cut)
        count(links, 1, has_return_probes);
    return !links->is_cut;
}

guint nmt_links_add(struct nmt_links *links, struct nmt_link link)
{
    bool failed = !link.perf && link.multi < 0;

    count(links, -1, failed ? -link.has_return_probes : 0);
    if (failed)
        return 0;
    g_mutex_lock(&links->lock);
    guint id = ++links->last_id;
    g_hash_table_insert(links->open, GUINT_TO_POINTER(id), g_memdup2(&link, sizeof(link)));
    bool is_late = links->is_cut;
    g_mutex_unlock(&links->lock);
    if (is_late)
        nmt_links_close(links, id);
    return id;
}

void nmt_links_cut(struct nmt_links *links)
{
    g_mutex_lock(&links->lock);
    links->is_cut = true;
    g_autoptr(GList) ids = g_hash_table_get_keys(links->open);
    g_mutex_unlock(&links->lock);
    for (const GList *id = ids; id; id = id->next)
        nmt_links_close(links, GPOINTER_TO_UINT(id->data));
}
