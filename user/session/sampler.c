#include "session/sampler.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/threads.h"

/* A reading that is merely long uses the CPU. One that has used none for this long is stuck. */
#define STUCK_AFTER (2 * NMT_SECOND)
/* Of a longer time between two looks, the tracer itself may have been stopped. */
#define LONGEST_LOOK (100 * NMT_MILLISECOND)

/* Each worker has a reference: a stuck one is replaced, and may outlive the tracer. */
struct nmt_sampler {
    GMutex lock; /* guards the rest */
    GCond requested;
    GQueue waiting; /* struct nmt_sample */
    GQueue finished;
    GHashTable *stuck; /* the pids that replaced workers are still reading */
    bool is_closed;

    struct nmt_sample *current; /* what the worker is reading, or NULL */
    clockid_t worker_clock;
    uint64_t worker_cpu; /* these two at the last look */
    uint64_t looked_at;
    uint64_t idle_for;
};

static void clear_sampler(void *data)
{
    struct nmt_sampler *sampler = data;

    g_queue_clear_full(&sampler->waiting, (GDestroyNotify)nmt_sample_free);
    g_queue_clear_full(&sampler->finished, (GDestroyNotify)nmt_sample_free);
    g_hash_table_unref(sampler->stuck);
    g_cond_clear(&sampler->requested);
    g_mutex_clear(&sampler->lock);
}

/* Called with the lock, which it lets go of meanwhile. Returns false if the worker was replaced. */
static bool take_reading(struct nmt_sampler *sampler, struct nmt_sample *sample)
{
    uint64_t before = nmt_clock_thread_cpu();

    sampler->current = sample;
    sampler->idle_for = 0;
    pthread_getcpuclockid(pthread_self(), &sampler->worker_clock);
    g_mutex_unlock(&sampler->lock);
    struct nmt_reading *reading = nmt_reading_take(sample->proc, sample->parts, NULL);
    g_mutex_lock(&sampler->lock);
    sample->reading = reading;
    sample->cost = nmt_clock_thread_cpu() - before;
    if (sampler->current != sample) {
        g_hash_table_remove(sampler->stuck, GINT_TO_POINTER(sample->proc->pid));
        nmt_sample_free(sample);
        return false;
    }
    sampler->current = NULL;
    g_queue_push_tail(&sampler->finished, sample);
    return true;
}

static void *work(void *data)
{
    struct nmt_sampler *sampler = data;

    g_mutex_lock(&sampler->lock);
    while (!sampler->is_closed) {
        struct nmt_sample *sample = g_queue_pop_head(&sampler->waiting);

        if (!sample) {
            g_cond_wait(&sampler->requested, &sampler->lock);
        } else if (g_hash_table_contains(sampler->stuck, GINT_TO_POINTER(sample->proc->pid))) {
            sample->is_stuck = true;
            g_queue_push_tail(&sampler->finished, sample);
        } else if (!take_reading(sampler, sample)) {
            break;
        }
    }
    g_mutex_unlock(&sampler->lock);
    g_atomic_rc_box_release_full(sampler, clear_sampler);
    return NULL;
}

static bool start_worker(struct nmt_sampler *sampler, GError **error)
{
    GThread *worker = nmt_thread_start("read", work, g_atomic_rc_box_acquire(sampler), error);

    if (worker)
        g_thread_unref(worker);
    else
        g_atomic_rc_box_release(sampler);
    return worker;
}

struct nmt_sampler *nmt_sampler_new(GError **error)
{
    struct nmt_sampler *sampler = g_atomic_rc_box_new0(struct nmt_sampler);

    g_mutex_init(&sampler->lock);
    g_cond_init(&sampler->requested);
    sampler->stuck = g_hash_table_new(NULL, NULL);
    if (!start_worker(sampler, error))
        g_clear_pointer(&sampler, nmt_sampler_free);
    return sampler;
}

void nmt_sampler_free(struct nmt_sampler *sampler)
{
    if (!sampler)
        return;
    g_mutex_lock(&sampler->lock);
    sampler->is_closed = true;
    g_cond_signal(&sampler->requested);
    g_mutex_unlock(&sampler->lock);
    g_atomic_rc_box_release_full(sampler, clear_sampler);
}

void nmt_sampler_request(struct nmt_sampler *sampler, struct nmt_proc *proc, unsigned parts,
                         uint64_t ticket)
{
    struct nmt_sample sample = {.proc = nmt_proc_ref(proc), .parts = parts, .ticket = ticket};
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&sampler->lock);

    g_queue_push_tail(&sampler->waiting, g_memdup2(&sample, sizeof(sample)));
    g_cond_signal(&sampler->requested);
}

static bool worker_is_stuck(struct nmt_sampler *sampler)
{
    uint64_t now = nmt_clock_now();
    uint64_t cpu = nmt_clock_read(sampler->worker_clock);

    sampler->idle_for = cpu == sampler->worker_cpu
                            ? sampler->idle_for + MIN(now - sampler->looked_at, LONGEST_LOOK)
                            : 0;
    sampler->worker_cpu = cpu;
    sampler->looked_at = now;
    return sampler->idle_for > STUCK_AFTER;
}

struct nmt_sample *nmt_sampler_take(struct nmt_sampler *sampler)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&sampler->lock);

    if (sampler->finished.length || !sampler->current || !worker_is_stuck(sampler) ||
        !start_worker(sampler, NULL))
        return g_queue_pop_head(&sampler->finished);

    const struct nmt_sample *stuck = g_steal_pointer(&sampler->current);
    struct nmt_sample answer = {
        .proc = nmt_proc_ref(stuck->proc), .ticket = stuck->ticket, .is_stuck = true};
    g_hash_table_add(sampler->stuck, GINT_TO_POINTER(stuck->proc->pid));
    return g_memdup2(&answer, sizeof(answer));
}

void nmt_sample_free(struct nmt_sample *sample)
{
    nmt_reading_free(sample->reading);
    nmt_proc_unref(sample->proc);
    g_free(sample);
}
