#include "core/probing.h"

#include "core/breakpoints.h"
#include "core/coverage.h"
#include "core/reports.h"
#include "core/runtimes.h"

#define LONGEST_BLOCK (10 * NMT_SECOND)
#define LONGEST_RUN (120 * NMT_SECOND)
/* For this long after an exec, the dynamic linker may yet map the files that were probed before. */
#define LOADING_TIME NMT_SECOND

struct probe_job {
    struct nmt_job job;
    struct nmt_targets *targets;
    struct nmt_source *source;
    struct nmt_probe_question question;
    struct nmt_probe_result result;
};

static struct nmt_target *target_of(struct nmt_targets *targets, pid_t pid, uint64_t program)
{
    struct nmt_target *target = nmt_targets_find(targets, pid);

    return target && target->process->program == program ? target : NULL;
}

static void run(struct nmt_job *job)
{
    struct probe_job *probing = (struct probe_job *)job;

    probing->source->probe(probing->source, &probing->question.request, &probing->result);
}

static void expire(struct nmt_job *job)
{
    const struct probe_job *probing = (struct probe_job *)job;
    struct nmt_target *target =
        target_of(probing->targets, job->pid, probing->question.request.program);

    if (!target)
        return;
    target->probe_jobs--;
    target->overdue_probe_jobs++;
    target->process->inexact = true;
    nmt_process_warn(target->process,
                     "the kernel took too long to change probes, so calls may be missing");
    nmt_backlog_resume(&probing->targets->backlog, job->pid);
}

static void finish(struct nmt_job *job)
{
    struct probe_job *probing = (struct probe_job *)job;
    struct nmt_targets *targets = probing->targets;
    struct nmt_probe_result *result = &probing->result;

    if (result->warning)
        nmt_context_warn(targets->context, "%s", result->warning);
    for (guint i = 0; result->reports && i < result->reports->len; i++) {
        const struct nmt_probe_report *report = result->reports->pdata[i];
        struct nmt_target *reported = target_of(targets, report->pid, report->program);

        if (reported)
            nmt_reports_take(reported, &probing->question, report);
    }
    if (probing->question.request.task == NMT_TASK_ATTACH && job->pid == targets->first_pid &&
        !targets->first_error)
        targets->first_error = g_steal_pointer(&result->error);

    struct nmt_target *target = target_of(targets, job->pid, probing->question.request.program);
    if (!target)
        return;
    if (job->has_expired)
        target->overdue_probe_jobs--;
    else
        target->probe_jobs--;
    nmt_backlog_resume(&targets->backlog, job->pid);
}

static void free_job(struct nmt_job *job)
{
    struct probe_job *probing = (struct probe_job *)job;

    nmt_probe_result_clear(&probing->result);
    g_clear_pointer(&probing->question.missing, g_array_unref);
    g_ptr_array_unref(probing->question.request.new_images);
    g_ptr_array_unref(probing->question.request.unmapped);
    nmt_handle_unref(probing->question.request.handle);
    g_free(probing);
}

static GPtrArray *new_images(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)nmt_image_unref);
}

/* The caller must submit the job. `target` may be NULL. */
static struct probe_job *new_job(struct nmt_targets *targets, struct nmt_target *target,
                                 enum nmt_probe_task task, pid_t pid, uint64_t caused_at)
{
    static const struct nmt_job_type type = {NMT_QUEUE_PROBES, LONGEST_BLOCK, LONGEST_RUN, run,
                                             expire,           finish,        free_job};
    struct probe_job *probing = g_new(struct probe_job, 1);
    struct nmt_probe_request *request = &probing->question.request;

    *probing = (struct probe_job){
        .job = {.type = &type, .pid = pid, .caused_at = caused_at},
        .targets = targets,
        .source = targets->source,
        .question.request = {
            .task = task, .pid = pid, .new_images = new_images(), .unmapped = new_images()}};
    if (!target)
        return probing;
    target->probe_jobs++;
    request->program = target->process->program;
    request->handle = nmt_handle_ref(target->process->handle);
    request->ignores_signal_stacks = nmt_runtimes_call_c_on_thread_stack(target->process);
    GPtrArray *none = request->new_images;
    request->new_images = target->process->new_images;
    target->process->new_images = none;
    return probing;
}

static bool maps(const struct nmt_process *process, const struct nmt_image *image)
{
    for (guint i = 0; i < process->code->len; i++)
        if (nmt_image_is_same_file(
                g_array_index(process->code, struct nmt_code_range, i).module->image, image))
            return true;
    return false;
}

/* Such a file may be rewritten and loaded again, and breakpoints at the old offsets would corrupt
 * it. */
static GPtrArray *list_unmapped(const struct nmt_target *target)
{
    const struct nmt_process *process = target->process;
    GPtrArray *unmapped = new_images();
    bool may_load_again = !nmt_context_traces_all(process->context) &&
                          nmt_clock_now() < process->began + LOADING_TIME;

    for (guint i = 0; !may_load_again && i < target->placed->len; i++)
        if (!maps(process, nmt_placed_at(target->placed, i)->image))
            g_ptr_array_add(unmapped, nmt_image_ref(nmt_placed_at(target->placed, i)->image));
    return unmapped;
}

void nmt_probing_attach(struct nmt_targets *targets, struct nmt_target *target)
{
    nmt_targets_submit(
        targets,
        &new_job(targets, target, NMT_TASK_ATTACH, target->pid, target->process->began)->job);
}

/* Threads may come and go by the thousand, and few of them hold probes. */
static bool may_hold_probes(const struct nmt_target *target, pid_t thread)
{
    for (guint i = 0; i < target->placed->len; i++)
        if (nmt_placed_at(target->placed, i)->thread == thread)
            return true;
    return target->probe_jobs && !target->overdue_probe_jobs;
}

void nmt_probing_follow(struct nmt_targets *targets, struct nmt_target *target,
                        const struct nmt_event *event)
{
    if (event->type == NMT_EVENT_THREAD_EXIT && !may_hold_probes(target, (pid_t)event->tid))
        return;
    struct probe_job *probing = new_job(targets, target, NMT_TASK_EVENT,
                                        target ? target->pid : (pid_t)event->pid, event->time);

    probing->question.request.event = *event;
    probing->question.unprobed_since = event->time;
    if (event->type == NMT_EVENT_EXEC)
        g_ptr_array_extend_and_steal(probing->question.request.unmapped, list_unmapped(target));
    nmt_targets_submit(targets, &probing->job);
}

void nmt_probing_check(struct nmt_targets *targets, struct nmt_target *target,
                       const struct nmt_reading *reading)
{
    g_autoptr(GArray) missing = nmt_placed_probes_new();

    /* At the end of the trace it is we who remove them. */
    if (targets->source->had_ended(targets->source, reading->patches_read))
        return;
    for (guint i = 0; i < target->placed->len; i++) {
        struct nmt_placed_probes placed = *nmt_placed_at(target->placed, i);

        if (placed.live_since <= reading->started &&
            nmt_breakpoints_are_missing(target->process, placed.image, placed.plan->probes,
                                        reading)) {
            nmt_image_ref(placed.image);
            g_array_append_val(missing, placed);
        }
    }
    if (!missing->len || target->overdue_probe_jobs)
        return;
    struct probe_job *probing =
        new_job(targets, target, NMT_TASK_UPDATE, target->pid, reading->started);
    probing->question.missing = g_steal_pointer(&missing);
    nmt_targets_submit(targets, &probing->job);
}

void nmt_probing_update(struct nmt_targets *targets, struct nmt_target *target,
                        uint64_t unseen_since)
{
    g_autoptr(GPtrArray) unmapped = list_unmapped(target);

    if (!target->process->new_images->len && (!unmapped->len || target->overdue_probe_jobs))
        return;
    struct probe_job *probing =
        new_job(targets, target, NMT_TASK_UPDATE, target->pid, unseen_since);
    probing->question.unprobed_since = unseen_since;
    g_ptr_array_extend_and_steal(probing->question.request.unmapped, g_steal_pointer(&unmapped));
    nmt_targets_submit(targets, &probing->job);
}

void nmt_probing_note_replaced(const struct nmt_target *target, uint64_t inode)
{
    for (guint i = 0; i < target->placed->len; i++) {
        const struct nmt_placed_probes *placed = nmt_placed_at(target->placed, i);

        if (placed->image->file->status.st_ino == inode && nmt_plan_counts(placed->plan))
            nmt_coverage_note_copy(target->process, placed->image, placed->plan);
    }
}

void nmt_probing_stop_allocators(struct nmt_targets *targets)
{
    nmt_targets_submit(targets,
                       &new_job(targets, NULL, NMT_TASK_STOP_ALLOCATORS, 0, nmt_clock_now())->job);
}

void nmt_probing_stop_mappings(struct nmt_targets *targets)
{
    nmt_targets_submit(targets,
                       &new_job(targets, NULL, NMT_TASK_STOP_MAPPINGS, 0, nmt_clock_now())->job);
}

void nmt_probing_end(struct nmt_targets *targets, pid_t pid)
{
    /* No query need wait for this. */
    nmt_targets_submit(targets, &new_job(targets, NULL, NMT_TASK_END, pid, UINT64_MAX)->job);
}
