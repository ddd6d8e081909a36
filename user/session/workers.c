#include "session/workers.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/threads.h"

#define MAX_FILE_WORKERS 4
/* The most that one check adds to a job's age, as the tracer itself may have been stopped. */
#define LONGEST_LOOK (100 * NMT_MILLISECOND)

struct worker {
    struct nmt_workers *workers;
    struct queue *queue;
    GThread *thread;
    clockid_t clock;
    struct nmt_job *job; /* or NULL */
    bool is_abandoned;   /* its job has expired and another worker takes its place */
    uint64_t cpu;        /* at the last look */
    uint64_t blocked_for;
    uint64_t running_for;
};

struct queue {
    bool keeps_order;
    unsigned most_workers;
    GCond has_jobs;
    GQueue waiting;
    GPtrArray *workers;
    unsigned idle_workers;
    GHashTable *stuck_pids; /* that abandoned workers are still busy with */
    GHashTable *pending;    /* jobs not yet finished; only the thread with the tables uses it */
};

/* Each worker has a reference, as an abandoned one may outlive the trace. */
struct nmt_workers {
    struct nmt_scheduler scheduler;
    int wakeup;
    int has_results; /* atomic */
    uint64_t looked_at;
    GMutex lock; /* guards the rest */
    struct queue queues[NMT_QUEUE_COUNT];
    GQueue done;
    GQueue refused; /* they expire unrun, as their process has a job that is stuck */
    bool is_closed;
};

static void free_job(void *data)
{
    struct nmt_job *job = data;

    job->type->free(job);
}

static void clear_workers(void *data)
{
    struct nmt_workers *workers = data;

    for (struct queue *queue = workers->queues; queue < workers->queues + NMT_QUEUE_COUNT;
         queue++) {
        g_hash_table_unref(queue->pending);
        g_hash_table_unref(queue->stuck_pids);
        g_ptr_array_unref(queue->workers);
        g_cond_clear(&queue->has_jobs);
    }
    nmt_fd_close(&workers->wakeup);
    g_mutex_clear(&workers->lock);
}

static void hand_back(struct nmt_workers *workers, GQueue *results, struct nmt_job *job)
{
    g_queue_push_tail(results, job);
    if (g_atomic_int_compare_and_exchange(&workers->has_results, false, true))
        eventfd_write(workers->wakeup, 1);
}

/* Called with the lock, which it lets go of meanwhile. */
static void run_job(struct worker *worker, struct nmt_job *job)
{
    struct nmt_workers *workers = worker->workers;
    uint64_t before = nmt_clock_thread_cpu();

    worker->job = job;
    worker->blocked_for = worker->running_for = 0;
    g_mutex_unlock(&workers->lock);
    job->type->run(job);
    g_mutex_lock(&workers->lock);
    worker->job = NULL;
    job->cost = nmt_clock_thread_cpu() - before;
    if (worker->is_abandoned)
        g_hash_table_remove(worker->queue->stuck_pids, GINT_TO_POINTER(job->pid));
    if (workers->is_closed && !worker->queue->keeps_order)
        free_job(job);
    else
        hand_back(workers, &workers->done, job);
}

static void *work(void *data)
{
    struct worker *worker = data;
    struct nmt_workers *workers = worker->workers;
    struct queue *queue = worker->queue;

    g_mutex_lock(&workers->lock);
    pthread_getcpuclockid(pthread_self(), &worker->clock);
    while (!workers->is_closed && !worker->is_abandoned) {
        struct nmt_job *job = g_queue_pop_head(&queue->waiting);

        if (job && g_hash_table_contains(queue->stuck_pids, GINT_TO_POINTER(job->pid))) {
            hand_back(workers, &workers->refused, job);
        } else if (job) {
            run_job(worker, job);
        } else {
            queue->idle_workers++;
            g_cond_wait(&queue->has_jobs, &workers->lock);
            queue->idle_workers--;
        }
    }
    g_ptr_array_remove(queue->workers, worker);
    g_mutex_unlock(&workers->lock);
    g_thread_unref(worker->thread);
    g_free(worker);
    g_atomic_rc_box_release_full(workers, clear_workers);
    return NULL;
}

/* Called with the lock. */
static bool add_worker(struct nmt_workers *workers, struct queue *queue, GError **error)
{
    static const char *const names[NMT_QUEUE_COUNT] = {"files", "readings", "probes", "exits"};
    struct worker *worker = g_new(struct worker, 1);

    *worker = (struct worker){.workers = g_atomic_rc_box_acquire(workers), .queue = queue};
    worker->thread = nmt_thread_start(names[queue - workers->queues], work, worker, error);
    if (!worker->thread) {
        g_atomic_rc_box_release(workers);
        g_free(worker);
        return false;
    }
    g_ptr_array_add(queue->workers, worker);
    return true;
}

static void submit(struct nmt_scheduler *scheduler, struct nmt_job *job)
{
    struct nmt_workers *workers = (struct nmt_workers *)scheduler;
    struct queue *queue = &workers->queues[job->type->queue];
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&workers->lock);

    g_hash_table_add(queue->pending, job);
    g_queue_push_tail(&queue->waiting, job);
    if (queue->waiting.length > queue->idle_workers && queue->workers->len < queue->most_workers)
        add_worker(workers, queue, NULL);
    g_cond_signal(&queue->has_jobs);
}

struct nmt_workers *nmt_workers_new(GError **error)
{
    struct nmt_workers *workers = g_atomic_rc_box_new0(struct nmt_workers);

    workers->scheduler.submit = submit;
    workers->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool is_ready = workers->wakeup >= 0 || nmt_fail_errno(error, "cannot make an eventfd");
    g_mutex_init(&workers->lock);
    g_mutex_lock(&workers->lock);
    for (enum nmt_job_queue id = 0; id < NMT_QUEUE_COUNT; id++) {
        struct queue *queue = &workers->queues[id];

        *queue = (struct queue){.keeps_order = id == NMT_QUEUE_PROBES || id == NMT_QUEUE_EXITS,
                                .most_workers = id == NMT_QUEUE_FILES ? MAX_FILE_WORKERS : 1,
                                .workers = g_ptr_array_new(),
                                .stuck_pids = g_hash_table_new(NULL, NULL),
                                .pending = g_hash_table_new(NULL, NULL)};
        g_cond_init(&queue->has_jobs);
        is_ready = is_ready && add_worker(workers, queue, error);
    }
    g_mutex_unlock(&workers->lock);
    if (!is_ready)
        g_clear_pointer(&workers, nmt_workers_free);
    return workers;
}

void nmt_workers_free(struct nmt_workers *workers)
{
    g_autoptr(GPtrArray) awaited = g_ptr_array_new();

    if (!workers)
        return;
    g_mutex_lock(&workers->lock);
    workers->is_closed = true;
    for (struct queue *queue = workers->queues; queue < workers->queues + NMT_QUEUE_COUNT;
         queue++) {
        g_cond_broadcast(&queue->has_jobs);
        for (guint i = 0; i < queue->workers->len; i++) {
            const struct worker *worker = queue->workers->pdata[i];

            if (queue->keeps_order || !worker->job)
                g_ptr_array_add(awaited, g_thread_ref(worker->thread));
        }
    }
    g_mutex_unlock(&workers->lock);
    for (guint i = 0; i < awaited->len; i++)
        g_thread_join(awaited->pdata[i]);
    for (enum nmt_job_queue id = 0; id < NMT_QUEUE_COUNT; id++)
        g_queue_clear_full(&workers->queues[id].waiting, free_job);
    g_queue_clear_full(&workers->done, free_job);
    g_queue_clear_full(&workers->refused, free_job);
    g_atomic_rc_box_release_full(workers, clear_workers);
}

struct nmt_scheduler *nmt_workers_scheduler(struct nmt_workers *workers)
{
    return &workers->scheduler;
}

int nmt_workers_wakeup(const struct nmt_workers *workers)
{
    return workers->wakeup;
}

bool nmt_workers_have_results(const struct nmt_workers *workers)
{
    return g_atomic_int_get(&workers->has_results);
}

static void expire(struct nmt_workers *workers, struct nmt_job *job)
{
    g_hash_table_remove(workers->queues[job->type->queue].pending, job);
    job->has_expired = true;
    job->type->expire(job);
}

void nmt_workers_collect(struct nmt_workers *workers)
{
    eventfd_t count;

    if (!nmt_workers_have_results(workers))
        return;
    g_mutex_lock(&workers->lock);
    GQueue done = workers->done;
    GQueue refused = workers->refused;
    workers->done = workers->refused = (GQueue)G_QUEUE_INIT;
    eventfd_read(workers->wakeup, &count);
    g_atomic_int_set(&workers->has_results, false);
    g_mutex_unlock(&workers->lock);

    for (struct nmt_job *job; (job = g_queue_pop_head(&done)); free_job(job)) {
        struct queue *queue = &workers->queues[job->type->queue];

        if (g_hash_table_remove(queue->pending, job) || queue->keeps_order)
            job->type->finish(job);
    }
    for (struct nmt_job *job; (job = g_queue_pop_head(&refused)); free_job(job))
        expire(workers, job);
}

/* A job that is merely long uses the CPU, and one that is stuck does not. */
static bool is_overdue(struct worker *worker, uint64_t since_last_look)
{
    const struct nmt_job_type *type = worker->job ? worker->job->type : NULL;
    if (!type || !type->expire)
        return false;

    uint64_t cpu = nmt_clock_read(worker->clock);
    worker->blocked_for = cpu == worker->cpu ? worker->blocked_for + since_last_look : 0;
    worker->running_for += since_last_look;
    worker->cpu = cpu;
    return worker->blocked_for > type->longest_block || worker->running_for > type->longest_run;
}

static void note_overdue(GPtrArray *overdue, struct nmt_job *job)
{
    if (!job->has_expired)
        g_ptr_array_add(overdue, job);
}

static void watch_queue(struct nmt_workers *workers, struct queue *queue, uint64_t since_last_look,
                        GPtrArray *overdue)
{
    for (guint i = queue->workers->len; i-- > 0;) {
        struct worker *worker = queue->workers->pdata[i];

        if (!is_overdue(worker, since_last_look))
            continue;
        note_overdue(overdue, worker->job);
        if (queue->keeps_order) {
            for (const GList *behind = queue->waiting.head; behind; behind = behind->next)
                note_overdue(overdue, behind->data);
        } else if (add_worker(workers, queue, NULL)) {
            worker->is_abandoned = true;
            g_hash_table_add(queue->stuck_pids, GINT_TO_POINTER(worker->job->pid));
            g_ptr_array_remove_index(queue->workers, i);
        }
    }
}

void nmt_workers_watch(struct nmt_workers *workers)
{
    g_autoptr(GPtrArray) overdue = g_ptr_array_new();
    uint64_t now = nmt_clock_now();

    g_mutex_lock(&workers->lock);
    for (enum nmt_job_queue id = 0; id < NMT_QUEUE_COUNT; id++)
        watch_queue(workers, &workers->queues[id], MIN(now - workers->looked_at, LONGEST_LOOK),
                    overdue);
    g_mutex_unlock(&workers->lock);
    workers->looked_at = now;
    /* Only this thread frees a job until the workers are closed, so these stay valid. */
    for (guint i = 0; i < overdue->len; i++)
        expire(workers, overdue->pdata[i]);
}

unsigned nmt_workers_pending(const struct nmt_workers *workers, enum nmt_job_queue queue)
{
    return g_hash_table_size(workers->queues[queue].pending);
}

static gboolean was_caused_by(void *job, G_GNUC_UNUSED void *value, void *time)
{
    return ((const struct nmt_job *)job)->caused_at <= *(const uint64_t *)time;
}

bool nmt_workers_are_busy_with(const struct nmt_workers *workers, uint64_t time)
{
    for (enum nmt_job_queue id = 0; id < NMT_QUEUE_COUNT; id++)
        if (id != NMT_QUEUE_READINGS &&
            g_hash_table_find(workers->queues[id].pending, was_caused_by, &time))
            return true;
    return false;
}
