#include "session/workers.h"

#include <poll.h>

#include "base/clock.h"
#include "unit.h"

#define NEVER (3600 * NMT_SECOND)

/* Each job adds its letter when it finishes, and the capital when it expires. */
static GString *story;
static GAsyncQueue *gate;
static int passed_gate;

struct job {
    struct nmt_job job;
    char letter;
    bool blocks; /* until the gate opens */
};

static void run(struct nmt_job *job)
{
    if (((struct job *)job)->blocks) {
        g_async_queue_pop(gate);
        g_atomic_int_inc(&passed_gate);
    }
}

static void expire(struct nmt_job *job)
{
    g_string_append_c(story, g_ascii_toupper(((struct job *)job)->letter));
}

static void finish(struct nmt_job *job)
{
    g_string_append_c(story, ((struct job *)job)->letter);
}

static void free_job(struct nmt_job *job)
{
    g_free(job);
}

static struct nmt_workers *begin(void)
{
    g_string_truncate(story, 0);
    return nmt_workers_new(NULL);
}

/* Only a job that blocks can reach its deadline. */
static void submit(struct nmt_workers *workers, enum nmt_job_queue queue, pid_t pid, char letter,
                   bool blocks)
{
    static struct nmt_job_type types[NMT_QUEUE_COUNT][2];
    struct nmt_scheduler *scheduler = nmt_workers_scheduler(workers);
    struct job job = {{.type = &types[queue][blocks], .pid = pid}, letter, blocks};

    if (!job.job.type->run)
        types[queue][blocks] = (struct nmt_job_type){
            queue, blocks ? NMT_MILLISECOND : NEVER, NEVER, run, expire, finish, free_job};
    scheduler->submit(scheduler, g_memdup2(&job, sizeof(job)));
}

static void await_story(struct nmt_workers *workers, const char *expected)
{
    FOR_ROUNDS (1) {
        while (story->len < strlen(expected)) {
            poll(&(struct pollfd){.fd = nmt_workers_wakeup(workers), .events = POLLIN}, 1, 1);
            nmt_workers_collect(workers);
            nmt_workers_watch(workers);
        }
    }
    assert_string_equal(story->str, expected);
}

static void a_stuck_job_holds_up_only_its_own_process(void)
{
    struct nmt_workers *workers = begin();

    submit(workers, NMT_QUEUE_READINGS, 1, 'a', true);
    await_story(workers, "A");
    submit(workers, NMT_QUEUE_READINGS, 2, 'b', false);
    await_story(workers, "Ab");
    submit(workers, NMT_QUEUE_READINGS, 1, 'c', false);
    await_story(workers, "AbC");
    assert_int_equal(nmt_workers_pending(workers, NMT_QUEUE_READINGS), 0);
    nmt_workers_free(workers);
    g_async_queue_push(gate, story);
    while (!g_atomic_int_get(&passed_gate))
        g_thread_yield();
}

static void a_queue_that_keeps_order_expires_its_jobs_and_still_finishes_them(void)
{
    struct nmt_workers *workers = begin();

    submit(workers, NMT_QUEUE_PROBES, 1, 'a', true);
    submit(workers, NMT_QUEUE_PROBES, 2, 'b', false);
    assert_true(nmt_workers_are_busy_with(workers, 0));
    await_story(workers, "AB");
    assert_false(nmt_workers_are_busy_with(workers, 0));
    g_async_queue_push(gate, story);
    await_story(workers, "ABab");
    nmt_workers_free(workers);
}

int main(void)
{
    story = g_string_new(NULL);
    gate = g_async_queue_new();
    return RUN_TESTS(a_stuck_job_holds_up_only_its_own_process,
                     a_queue_that_keeps_order_expires_its_jobs_and_still_finishes_them);
}
