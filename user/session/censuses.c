#include "session/censuses.h"

#include <errno.h>

#include "core/studies.h"
#include "session/pump.h"

#define LONGEST_BLOCK (10 * NMT_SECOND)
#define LONGEST_RUN (3600 * NMT_SECOND)

struct census_job {
    struct nmt_job job;
    struct nmt_tracer *tracer;
    struct nmt_handle *handle;
    uint64_t program;
    struct nmt_census_options options;
    GPtrArray *studies;
    struct nmt_census *census;
    GError *error;
};

static void take(struct nmt_job *job)
{
    struct census_job *request = (struct census_job *)job;

    request->census =
        request->handle->type->take_census(request->handle, &request->options, &request->error);
    nmt_studies_run(request->studies, request->handle, NULL);
}

static void hand_over(struct nmt_job *job)
{
    struct census_job *request = (struct census_job *)job;
    const struct nmt_target *target = nmt_targets_find(&request->tracer->targets, job->pid);
    struct nmt_tracer *tracer = request->tracer;
    uint64_t before = nmt_clock_thread_cpu();

    tracer->censuses_under_way--;
    tracer->censuses_taken++;
    if (target && target->process->program == request->program) {
        if (job->has_expired) {
            nmt_process_set_census(target->process, NULL,
                                   g_error_new(NMT_ERROR, ETIMEDOUT, "reading its memory hung"));
        } else {
            nmt_studies_finish(request->studies, target->process);
            nmt_process_set_census(target->process, g_steal_pointer(&request->census),
                                   g_steal_pointer(&request->error));
        }
    }
    tracer->last_census_cost =
        job->has_expired ? LONGEST_BLOCK : job->cost + nmt_clock_thread_cpu() - before;
    tracer->last_census_ended = nmt_clock_now();
}

static void free_job(struct nmt_job *job)
{
    struct census_job *request = (struct census_job *)job;

    g_clear_pointer(&request->studies, g_ptr_array_unref);
    nmt_census_free(request->census);
    g_clear_error(&request->error);
    nmt_handle_unref(request->handle);
    g_free(request);
}

void nmt_censuses_request(struct nmt_tracer *tracer, const struct nmt_target *target, bool peeks)
{
    static const struct nmt_job_type type = {NMT_QUEUE_READINGS, LONGEST_BLOCK, LONGEST_RUN, take,
                                             hand_over,          hand_over,     free_job};
    struct census_job request = {.job = {.type = &type, .pid = target->pid},
                                 .tracer = tracer,
                                 .handle = nmt_handle_ref(target->process->handle),
                                 .program = target->process->program,
                                 .options = nmt_context_census_options(&tracer->context),
                                 .studies = nmt_studies_begin(target->process, true)};

    request.options.peeks = peeks;
    tracer->censuses_under_way++;
    nmt_targets_submit(&tracer->targets, g_memdup2(&request, sizeof(request)));
}

void nmt_censuses_take(struct nmt_tracer *tracer, pid_t pid, bool peeks)
{
    for (guint i = 0; i < tracer->targets.live->len; i++) {
        const struct nmt_target *target = tracer->targets.live->pdata[i];

        if ((!pid || target->pid == pid) && !target->dormant)
            nmt_censuses_request(tracer, target, peeks);
    }
    while (tracer->censuses_under_way)
        nmt_pump_turn(tracer);
}

void nmt_censuses_forget(struct nmt_tracer *tracer)
{
    for (guint i = 0; i < tracer->targets.live->len; i++)
        nmt_process_set_census(((struct nmt_target *)tracer->targets.live->pdata[i])->process, NULL,
                               NULL);
}
