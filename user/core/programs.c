#include "core/programs.h"

#include <errno.h>

#include "core/ending.h"
#include "core/generated.h"
#include "core/lookup.h"
#include "core/mappings.h"
#include "core/modules.h"
#include "core/probing.h"
#include "core/reconcile.h"

static void finish_attach(struct nmt_targets *targets, struct nmt_target *target,
                          struct nmt_lookup *lookup)
{
    const GError *error = lookup->error;

    target->dormant = false;
    if (lookup->reading) {
        nmt_reconcile_begin(target->process, g_steal_pointer(&lookup->reading), lookup->files);
        nmt_generated_adopt(target->process, g_steal_pointer(&lookup->perf_map));
    } else if (error->code != ESRCH && error->code != ENOENT) {
        target->process->inexact = true;
        nmt_process_warn(target->process, "%s", error->message);
        if (target->pid == targets->first_pid) {
            nmt_fail(&targets->first_error, error->code, "process %d: %s", target->pid,
                     error->message);
            return;
        }
    }
    nmt_probing_attach(targets, target);
}

/* The hooks are live already, so what changes during the reading is replayed over it. */
void nmt_programs_attach(struct nmt_targets *targets, struct nmt_target *target)
{
    struct nmt_process *process = target->process;

    process->predates_trace = true;
    target->rss = target->read_rss = target->first_rss =
        process->handle->type->resident(process->handle);
    nmt_lookup_begin(targets, target,
                     &(struct nmt_lookup){.event.time = process->began,
                                          .then = finish_attach,
                                          .wants_reading = true,
                                          .wants_perf_map = true,
                                          .parts = nmt_reconcile_parts(process)});
}

/* A program that is gone before it can be read still has its frames named. */
static void add_program(struct nmt_process *process, struct nmt_vma code, const GArray *files)
{
    const struct nmt_image *image = code.path ? nmt_mapped_files_image(files, &code, NULL) : NULL;
    if (!image)
        return;

    for (guint i = image->file->segments->len; i-- > 0;)
        if (g_array_index(image->file->segments, GElf_Phdr, i).p_flags & PF_X)
            code.offset =
                nmt_page_floor(g_array_index(image->file->segments, GElf_Phdr, i).p_offset);
    nmt_modules_add(process, &code, files);
}

static void finish_exec(struct nmt_targets *targets, struct nmt_target *target,
                        struct nmt_lookup *lookup)
{
    const struct nmt_event *event = &lookup->event;
    struct nmt_process *old = target->process;

    if (lookup->fails_filter) {
        nmt_ending_drop(targets, target);
        return;
    }
    struct nmt_process *process = target->process = g_steal_pointer(&lookup->successor);
    process->quiet = old->quiet;
    /* Only if nothing has happened since can earlier losses be told from this program's. */
    if (event->flags & NMT_FLAG_HELD)
        target->lost_before = targets->source->lost_events(targets->source, target->pid);
    if (old->predates_trace && target->pid == targets->first_pid)
        nmt_process_warn(process,
                         "it called exec at %.1f s; these are the tables of the new program",
                         nmt_context_elapsed(targets->context, event->time));
    target->dormant = false;
    target->needs_ledger = target->needs_interval = true;
    target->probe_jobs = target->overdue_probe_jobs = 0;
    target->lost_in_backlog = target->ticket = target->read_rss = target->rss = 0;
    target->next_reading = target->next_ledger = 0;
    if (lookup->reading) {
        nmt_reconcile_begin(process, g_steal_pointer(&lookup->reading), lookup->files);
    } else {
        process->inexact = true;
        nmt_process_warn(process, "the new program's own mappings are missing, because %s",
                         lookup->error->message);
        add_program(process, lookup->file, lookup->files);
    }
    nmt_process_free(old);
    nmt_probing_follow(targets, target, event);
}

void nmt_programs_exec(struct nmt_targets *targets, struct nmt_target *target,
                       const struct nmt_event *event)
{
    const struct nmt_trace_options *options = &targets->context->options;
    const struct nmt_process *old = target->process;
    const struct nmt_thread *caller =
        g_hash_table_lookup(old->threads, GUINT_TO_POINTER(event->tid));

    /* The name has changed, and with it perhaps the filter's answer. */
    if (!options->follow && !nmt_filter_takes_name(&options->filter, old->comm)) {
        nmt_ending_drop(targets, target);
        return;
    }
    struct nmt_handle *handle = targets->source->open(targets->source, target->pid, old->handle);
    struct nmt_process *process =
        nmt_process_new(targets->context, target->pid, handle, event->time);
    struct nmt_lookup lookup = {.event = *event,
                                .then = finish_exec,
                                .successor = process,
                                .wants_reading = true,
                                .parts = nmt_reconcile_parts(process),
                                .checks_filter = !options->follow};

    if (caller && caller->path && *caller->path)
        lookup.file = (struct nmt_vma){.start = nmt_page_floor(event->address),
                                       .end = nmt_page_ceiling(event->address + event->size),
                                       .inode = caller->inode,
                                       .path = g_ref_string_acquire(caller->path),
                                       .prot = PROT_READ | PROT_EXEC};
    nmt_handle_unref(handle);
    nmt_lookup_begin(targets, target, &lookup);
}

static void finish_code(struct nmt_targets *targets, struct nmt_target *target,
                        struct nmt_lookup *lookup)
{
    struct nmt_process *process = target->process;

    if (process->unopened.file.path)
        nmt_mappings_add_opened(process, lookup->files);
    else if (lookup->reading)
        nmt_modules_add_missing(process, lookup->reading->vmas, lookup->files);
    else if (lookup->error->code == EMFILE || lookup->error->code == ETIMEDOUT)
        nmt_modules_note_unread(process, "its list of modules", lookup->error);
    process->unopened.needs_maps = false;
    target->needs_ledger = true;
    if (process->new_images->len || lookup->event.flags & NMT_FLAG_HELD)
        nmt_probing_follow(targets, target, &lookup->event);
}

void nmt_programs_open_code(struct nmt_targets *targets, struct nmt_target *target,
                            const struct nmt_event *event)
{
    const struct nmt_unopened_code *code = &target->process->unopened;
    struct nmt_lookup lookup = {.event = *event,
                                .then = finish_code,
                                .wants_reading = code->needs_maps,
                                .parts = NMT_READ_ONLY_MAPS,
                                .file = code->file};

    if (lookup.file.path)
        g_ref_string_acquire(lookup.file.path);
    nmt_lookup_begin(targets, target, &lookup);
}

static void reconcile(struct nmt_targets *targets, struct nmt_target *target,
                      struct nmt_lookup *lookup)
{
    target->ticket = 0;
    target->needs_ledger = target->needs_interval = true;
    if (lookup->reading)
        nmt_probing_check(targets, target, lookup->reading);
    nmt_reconcile(target->process, g_steal_pointer(&lookup->reading), lookup->files);
}

static void finish_reading(struct nmt_targets *targets, struct nmt_target *target,
                           struct nmt_lookup *lookup)
{
    const struct nmt_process *process = target->process;
    /* Code that only a reading reveals may have run since the one before. */
    uint64_t unseen_since = process->reading ? process->reading->started : process->began;

    /* Otherwise a later one has been asked for, and what changed before that is forgotten. */
    if (target->ticket != lookup->event.address)
        return;
    reconcile(targets, target, lookup);
    nmt_probing_update(targets, target, unseen_since);
}

void nmt_programs_reconcile(struct nmt_targets *targets, struct nmt_target *target,
                            const struct nmt_event *event)
{
    if (target->ticket == event->address)
        nmt_lookup_begin(targets, target,
                         &(struct nmt_lookup){.event = *event,
                                              .then = finish_reading,
                                              .reading = g_steal_pointer(&target->fresh_reading)});
}

static void finish_exit(struct nmt_targets *targets, struct nmt_target *target,
                        struct nmt_lookup *lookup)
{
    reconcile(targets, target, lookup);
    nmt_probing_follow(targets, target, &lookup->event);
}

void nmt_programs_read_at_exit(struct nmt_targets *targets, struct nmt_target *target,
                               const struct nmt_event *event)
{
    target->ticket = 0;
    nmt_targets_check_rss(targets, target);
    nmt_reconcile_expect(target->process);
    nmt_lookup_begin(
        targets, target,
        &(struct nmt_lookup){.event = *event,
                             .then = finish_exit,
                             .wants_census = targets->context->options.census.is_wanted,
                             .wants_reading = true,
                             .parts = nmt_reconcile_parts(target->process) | NMT_READ_PATCHES});
}
