#include "tracer/sampler.h"

#include "base/clock.h"

struct nmt_sampler {
    GThreadPool *worker;
    GAsyncQueue *finished;
};

static void take_reading(void *job, void *finished)
{
    struct nmt_sample *sample = job;

    uint64_t before = nmt_clock_thread_cpu();

    sample->reading = nmt_reading_take(sample->proc, sample->parts, NULL);
    sample->cost = nmt_clock_thread_cpu() - before;
    g_async_queue_push(finished, sample);
}

struct nmt_sampler *nmt_sampler_new(void)
{
    struct nmt_sampler *sampler = g_new(struct nmt_sampler, 1);

    sampler->finished = g_async_queue_new_full((GDestroyNotify)nmt_sample_free);
    sampler->worker = g_thread_pool_new(take_reading, sampler->finished, 1, FALSE, NULL);
    return sampler;
}

void nmt_sampler_free(struct nmt_sampler *sampler)
{
    g_thread_pool_free(sampler->worker, FALSE, TRUE);
    g_async_queue_unref(sampler->finished);
    g_free(sampler);
}

void nmt_sampler_request(struct nmt_sampler *sampler, struct nmt_proc *proc, unsigned parts,
                         uint64_t ticket)
{
    struct nmt_sample sample = {nmt_proc_ref(proc), parts, ticket, NULL, 0};

    g_thread_pool_push(sampler->worker, g_memdup2(&sample, sizeof(sample)), NULL);
}

struct nmt_sample *nmt_sampler_take(struct nmt_sampler *sampler)
{
    return g_async_queue_try_pop(sampler->finished);
}

void nmt_sample_free(struct nmt_sample *sample)
{
    nmt_reading_free(sample->reading);
    nmt_proc_unref(sample->proc);
    g_free(sample);
}
