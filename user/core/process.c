#include "core/process.h"

#include "base/spans.h"
#include "core/attribution.h"
#include "core/runtime.h"
#include "heap/allocators.h"

#define MOST_DROPPED 2

#define MAX_WARNINGS 50

static void free_thread(void *data)
{
    struct nmt_thread *thread = data;

    g_clear_pointer(&thread->path, g_ref_string_release);
    g_free(thread);
}

/* Takes over the reference to `resolver`. */
static struct nmt_process *create(struct nmt_resolver *resolver, pid_t pid,
                                  struct nmt_handle *handle, uint64_t now)
{
    struct nmt_context *context = resolver->context;
    struct nmt_process *process = g_new(struct nmt_process, 1);

    *process = (struct nmt_process){
        .context = context,
        .pid = pid,
        .began = now,
        .journal = nmt_journal_new(context, resolver->classifier, now),
        .resolver = resolver,
        .quiet = context->is_system,
        .program = ++context->programs,
        .handle = nmt_handle_ref(handle),
        .runtimes = g_array_new(FALSE, FALSE, sizeof(struct nmt_loaded_runtime)),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
        .new_images = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_image_unref),
        .allocators = g_ptr_array_new(),
        .given_back = nmt_spans_new(),
        .released = nmt_released_new(),
        .samples = nmt_context_measures(context, NMT_FIGURE_SAMPLES) ? nmt_samples_new() : NULL,
        .survey = nmt_context_measures(context, NMT_FIGURE_GROWTH) ? nmt_survey_new() : NULL,
        .warnings = g_ptr_array_new_with_free_func(g_free)};
    return process;
}

static void adopt_code(struct nmt_process *process, GArray *code)
{
    process->code = code;
    g_hash_table_add(process->resolver->frames->code_maps, code);
}

struct nmt_process *nmt_process_new(struct nmt_context *context, pid_t pid,
                                    struct nmt_handle *handle, uint64_t now)
{
    struct nmt_process *process = create(nmt_resolver_new(context), pid, handle, now);

    process->comm = g_strdup("");
    process->cmdline = g_strdup("");
    process->account = nmt_account_new(now, context->options.max_blocks);
    adopt_code(process, nmt_code_map_new());
    return process;
}

static void inherit_runtimes(struct nmt_process *child, const struct nmt_process *parent)
{
    for (guint i = 0; i < parent->runtimes->len; i++) {
        struct nmt_loaded_runtime loaded =
            g_array_index(parent->runtimes, struct nmt_loaded_runtime, i);

        loaded.state = loaded.runtime->inherit(child, loaded.state);
        g_array_append_val(child->runtimes, loaded);
    }
}

static void free_runtimes(GArray *runtimes)
{
    for (guint i = 0; i < runtimes->len; i++) {
        const struct nmt_loaded_runtime *loaded =
            &g_array_index(runtimes, struct nmt_loaded_runtime, i);

        loaded->runtime->free(loaded->state);
    }
    g_array_unref(runtimes);
}

struct nmt_process *nmt_process_fork(const struct nmt_process *parent, pid_t pid,
                                     struct nmt_handle *handle, uint64_t now)
{
    struct nmt_process *child = create(nmt_resolver_ref(parent->resolver), pid, handle, now);

    child->comm = g_strdup(parent->comm);
    child->cmdline = g_strdup(parent->cmdline);
    child->account = nmt_account_copy(parent->account);
    nmt_account_restart_peaks(child->account);
    adopt_code(child, g_array_copy(parent->code));
    g_ptr_array_extend(child->allocators, parent->allocators, NULL, NULL);
    inherit_runtimes(child, parent);
    child->sought_moved_text = parent->sought_moved_text;
    child->unread_modules = parent->unread_modules;
    child->tuned_allocators = parent->tuned_allocators;
    child->is_forked = true;
    child->has_malloc = parent->has_malloc;
    child->predates_trace = parent->predates_trace;
    child->resident_before = parent->resident_before ? g_array_ref(parent->resident_before) : NULL;
    g_array_append_vals(child->given_back, parent->given_back->data, parent->given_back->len);
    if (parent->inexact || parent->lost_events) {
        child->inexact = true;
        nmt_process_warn(child,
                         "its tables began as a copy of those of process %d, which were not exact",
                         parent->pid);
    }
    return child;
}

void nmt_process_free(struct nmt_process *process)
{
    if (!process)
        return;
    g_ptr_array_unref(process->warnings);
    g_array_unref(process->given_back);
    nmt_released_free(process->released);
    g_clear_pointer(&process->resident_before, g_array_unref);
    g_clear_pointer(&process->resident_at_start, g_array_unref);
    g_clear_pointer(&process->changed, g_array_unref);
    g_clear_pointer(&process->shares, g_array_unref);
    nmt_reading_free(process->reading);
    g_clear_pointer(&process->writers, g_hash_table_unref);
    nmt_census_free(process->census);
    g_clear_error(&process->census_error);
    nmt_samples_free(process->samples);
    nmt_survey_free(process->survey);
    free_runtimes(process->runtimes);
    g_ptr_array_unref(process->allocators);
    g_ptr_array_unref(process->new_images);
    g_hash_table_unref(process->threads);
    g_hash_table_remove(process->resolver->frames->code_maps, process->code);
    g_array_unref(process->code);
    nmt_journal_free(process->journal);
    nmt_resolver_unref(process->resolver);
    nmt_account_free(process->account);
    g_free(process->cmdline);
    g_free(process->comm);
    g_clear_pointer(&process->unopened.file.path, g_ref_string_release);
    nmt_handle_unref(process->handle);
    g_free(process);
}

static void take_name(char **name, char **fresh)
{
    if (*fresh && **fresh) {
        g_free(*name);
        *name = g_steal_pointer(fresh);
    }
}

void nmt_process_take_names(struct nmt_process *process, char **comm, char **cmdline)
{
    take_name(&process->comm, comm);
    take_name(&process->cmdline, cmdline);
}

void nmt_process_warn(struct nmt_process *process, const char *format, ...)
{
    const struct nmt_trace_options *options = &process->context->options;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (process->warnings->len > MAX_WARNINGS ||
        g_ptr_array_find_with_equal_func(process->warnings, text, g_str_equal, NULL))
        return;
    const char *warning =
        process->warnings->len < MAX_WARNINGS ? text : "further warnings are left out";
    g_ptr_array_add(process->warnings, g_strdup(warning));
    if (options->warn && !process->quiet)
        options->warn(process->pid, warning);
}

struct nmt_thread *nmt_process_thread(struct nmt_process *process, uint32_t tid)
{
    struct nmt_thread *thread = g_hash_table_lookup(process->threads, GUINT_TO_POINTER(tid));

    if (!thread) {
        thread = g_new0(struct nmt_thread, 1);
        g_hash_table_insert(process->threads, GUINT_TO_POINTER(tid), thread);
    }
    return thread;
}

uint32_t nmt_process_stack(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    const struct nmt_stack_copy *copy = (const struct nmt_stack_copy *)(event + 1);

    if (!(event->flags & NMT_FLAG_STACK_COPY) || size < sizeof(*event) + sizeof(*copy) ||
        size - sizeof(*event) - sizeof(*copy) < copy->length)
        copy = NULL;
    uint32_t stack = nmt_resolver_stack(process->resolver, process->code, event, copy);
    process->lost_stacks += (!copy && !event->stack_id) ||
                            nmt_stacks_get(process->resolver->stacks, stack)->end == NMT_END_LOST;
    return stack;
}

int nmt_process_open_memory(const struct nmt_process *process)
{

    return process->handle ? process->handle->type->open_memory(process->handle) : -1;
}

void nmt_process_set_shares(struct nmt_process *process, GArray *shares)
{
    /* A category has a row once it has a site. */
    for (guint i = 0; i < shares->len; i++)
        nmt_account_site_id(
            process->account,
            (struct nmt_site_key){NMT_NO_STACK, g_array_index(shares, struct nmt_share, i).category,
                                  NMT_SITE_MMAP, NMT_ORIGIN_RUNTIME});
    g_clear_pointer(&process->shares, g_array_unref);
    process->shares = shares;
}

/* What a runtime accounts for is not "outside", and a program may have no other heap. */
static void leave_out_shares(const struct nmt_process *process, struct nmt_census *census)
{
    g_autoptr(GArray) spans = nmt_shares_spans(process->shares);
    struct nmt_census_group *outside = &census->info.outside;
    uint64_t resident =
        nmt_spans_overlap(census->resident ? census->resident : process->reading->resident, spans);

    outside->bytes = outside->resident =
        nmt_excess(outside->resident, resident + nmt_shares_unplaced(process->shares));
    if (census->outside) {
        g_autoptr(GArray) whole = census->outside;

        census->outside = nmt_spans_subtract(whole, spans);
    }
    if (census->class_bytes)
        census->class_bytes[census->info.groups->len][0] = outside->resident;
    if (!census->heaps->len) {
        g_ptr_array_set_size(census->warnings, 0);
        census->info.knows_lost = true;
    }
}

static void add_to_survey(struct nmt_process *process, struct nmt_census *census)
{
    nmt_survey_add(process->survey, census, process->context->started);
    if (process->samples) {
        nmt_samples_check(process->samples, census);
        struct nmt_evidence evidence =
            nmt_evidence_of_samples(process->samples, nmt_excess(nmt_clock_now(), process->began));
        nmt_attribute(census, &evidence);
        census->info.least_seen_ppb = (uint64_t)(MIN(evidence.least_seen, 1) * 1e9);
    }
    nmt_census_drop_blocks(census);
}

static bool is_whole(const struct nmt_census *census)
{
    uint64_t unread = 0;

    for (guint i = 0; i < census->heaps->len; i++)
        unread += g_array_index(census->heaps, struct nmt_heap, i).unread;
    return census->info.knows_lost && !nmt_allocators_any_torn(census->heaps) &&
           unread <= census->info.bytes / 10;
}

/* One that met the heap at a bad moment would pass for a fall, and bury samples that are live. */
static bool is_worse(const struct nmt_census *census, const struct nmt_census *last)
{
    return is_whole(last) && !is_whole(census);
}

void nmt_process_set_census(struct nmt_process *process, struct nmt_census *census, GError *error)
{
    if (census && process->shares && process->reading)
        leave_out_shares(process, census);
    if (census && process->survey && process->census && is_worse(census, process->census) &&
        ++process->censuses_dropped <= MOST_DROPPED)
        g_clear_pointer(&census, nmt_census_free);
    else if (census)
        process->censuses_dropped = 0;
    if (process->survey && process->census && !census) {
        for (guint i = 0; i < process->census->info.groups->len; i++)
            g_array_index(process->census->info.groups, struct nmt_census_group, i).sample = NULL;
        g_clear_error(&error);
        return;
    }
    if (process->survey && census && census->info.is_taken)
        add_to_survey(process, census);
    nmt_census_free(process->census);
    g_clear_error(&process->census_error);
    process->census = census;
    process->census_error = error;
}
