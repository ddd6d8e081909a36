#include "core/lookup.h"

#include <errno.h>

#include "core/generated.h"
#include "core/modules.h"

/* /proc blocks while another thread keeps the mappings locked, and a file as its server does. */
#define LONGEST_PROC_BLOCK (5 * NMT_SECOND)
#define LONGEST_FILE_BLOCK (10 * NMT_SECOND)
#define LONGEST_RUN (120 * NMT_SECOND)

/* It shares nothing with its lookup, which may be gone by the time it is done. */
struct step {
    struct nmt_job job;
    struct nmt_targets *targets;
    uint64_t lookup;
    struct nmt_handle *handle;

    unsigned parts;
    struct nmt_filter filter;
    bool fails_filter;
    struct nmt_reading *reading;
    GError *error;
    char *comm; /* these two if there is no reading */
    char *cmdline;
    struct nmt_census_options census_options;
    struct nmt_census *census;
    GError *census_error;
    bool wants_perf_map;
    struct nmt_perf_map *perf_map;

    bool with_lines;
    GArray *files;
};

static void free_lookup(struct nmt_lookup *lookup)
{
    nmt_process_free(lookup->successor);
    g_clear_pointer(&lookup->file.path, g_ref_string_release);
    nmt_reading_free(lookup->reading);
    g_clear_error(&lookup->error);
    nmt_perf_map_free(lookup->perf_map);
    g_clear_pointer(&lookup->files, g_array_unref);
    g_free(lookup);
}

void nmt_lookup_cancel(struct nmt_target *target)
{
    g_clear_pointer(&target->lookup, free_lookup);
}

static struct nmt_process *process_of(const struct nmt_target *target)
{
    return target->lookup->successor ? target->lookup->successor : target->process;
}

static void free_step(struct nmt_job *job)
{
    struct step *step = (struct step *)job;

    nmt_handle_unref(step->handle);
    nmt_filter_clear(&step->filter);
    nmt_reading_free(step->reading);
    g_clear_error(&step->error);
    nmt_census_free(step->census);
    g_clear_error(&step->census_error);
    nmt_perf_map_free(step->perf_map);
    g_free(step->comm);
    g_free(step->cmdline);
    g_clear_pointer(&step->files, g_array_unref);
    g_free(step);
}

static struct step *new_step(struct nmt_targets *targets, const struct nmt_target *target,
                             const struct nmt_job_type *type)
{
    struct step *step = g_new(struct step, 1);

    *step = (struct step){
        .job = {.type = type, .pid = target->pid, .caused_at = target->lookup->event.time},
        .targets = targets,
        .lookup = target->lookup->id,
        .handle = nmt_handle_ref(process_of(target)->handle)};
    return step;
}

static struct nmt_target *waiting_target(const struct step *step)
{
    struct nmt_target *target = nmt_targets_find(step->targets, step->job.pid);

    return target && target->lookup && target->lookup->id == step->lookup ? target : NULL;
}

static void conclude(struct nmt_targets *targets, struct nmt_target *target)
{
    struct nmt_lookup *lookup = g_steal_pointer(&target->lookup);

    lookup->then(targets, target, lookup);
    free_lookup(lookup);
}

static void open_files(struct nmt_job *job)
{
    struct step *step = (struct step *)job;

    nmt_mapped_files_open(step->files, step->handle, step->with_lines);
}

static void take_files(struct nmt_job *job)
{
    struct step *step = (struct step *)job;
    struct nmt_target *target = waiting_target(step);

    if (!target)
        return;
    if (!job->has_expired)
        target->lookup->files = g_steal_pointer(&step->files);
    conclude(step->targets, target);
    nmt_backlog_resume(&step->targets->backlog, job->pid);
}

static void fetch_files(struct nmt_targets *targets, struct nmt_target *target)
{
    static const struct nmt_job_type type = {NMT_QUEUE_FILES, LONGEST_FILE_BLOCK, LONGEST_RUN,
                                             open_files,      take_files,         take_files,
                                             free_step};
    const struct nmt_lookup *lookup = target->lookup;
    g_autoptr(GArray) files = nmt_mapped_files_new();

    if (lookup->reading)
        nmt_modules_list_missing(process_of(target), lookup->reading->vmas, files);
    else if (lookup->file.path && !lookup->fails_filter)
        nmt_mapped_files_add(files, &lookup->file);
    if (!files->len) {
        conclude(targets, target);
        return;
    }
    struct step *step = new_step(targets, target, &type);
    step->with_lines = nmt_classifier_wants_inlined(target->process->resolver->classifier);
    step->files = g_steal_pointer(&files);
    nmt_targets_submit(targets, &step->job);
}

static void read_process(struct nmt_job *job)
{
    struct step *step = (struct step *)job;
    const struct nmt_handle *handle = step->handle;

    step->fails_filter =
        !nmt_filter_is_empty(&step->filter) && handle->type->fails_filter(handle, &step->filter);
    if (step->fails_filter)
        return;
    step->reading = handle->type->read(handle, step->parts, &step->error);
    if (!step->reading)
        handle->type->read_names(handle, &step->comm, &step->cmdline);
    else if (step->census_options.is_wanted)
        step->census =
            handle->type->take_census(handle, &step->census_options, &step->census_error);
    if (step->reading && step->wants_perf_map)
        step->perf_map = nmt_generated_load(handle, step->reading->vmas);
}

static void take_reading(struct nmt_job *job)
{
    struct step *step = (struct step *)job;
    struct nmt_target *target = waiting_target(step);

    if (!target)
        return;
    if (job->has_expired) {
        nmt_fail(&target->lookup->error, ETIMEDOUT, "reading its memory through /proc hung");
    } else {
        target->lookup->reading = g_steal_pointer(&step->reading);
        target->lookup->error = g_steal_pointer(&step->error);
        target->lookup->fails_filter = step->fails_filter;
        target->lookup->perf_map = g_steal_pointer(&step->perf_map);
        if (step->census_options.is_wanted)
            nmt_process_set_census(target->process, g_steal_pointer(&step->census),
                                   g_steal_pointer(&step->census_error));
        nmt_process_take_names(process_of(target), &step->comm, &step->cmdline);
    }
    fetch_files(step->targets, target);
    nmt_backlog_resume(&step->targets->backlog, job->pid);
}

void nmt_lookup_begin(struct nmt_targets *targets, struct nmt_target *target,
                      const struct nmt_lookup *lookup)
{
    static const struct nmt_job_type type = {NMT_QUEUE_FILES, LONGEST_PROC_BLOCK, LONGEST_RUN,
                                             read_process,    take_reading,       take_reading,
                                             free_step};

    target->lookup = g_memdup2(lookup, sizeof(*lookup));
    target->lookup->id = ++targets->lookups;
    if (!lookup->wants_reading) {
        fetch_files(targets, target);
        return;
    }
    struct step *step = new_step(targets, target, &type);
    step->parts = lookup->parts;
    step->wants_perf_map = lookup->wants_perf_map;
    if (lookup->wants_census)
        step->census_options = nmt_context_census_options(targets->context);
    if (lookup->checks_filter)
        step->filter = nmt_filter_copy(&targets->context->options.filter);
    nmt_targets_submit(targets, &step->job);
}
