#include "base/arithmetic.h"
#include "export/exports.h"
#include "export/jfr_chunk.h"
#include "export/moments.h"
#include "export/stacks.h"

/* Readers show it as N/A. */
#define UNKNOWN ((uint64_t)INT64_MIN)

/* A change in the sum over all processes. */
struct step {
    uint64_t time;
    bool is_exit; /* it comes after that time's reading, and is not one itself */
    uint64_t reserved;
    uint64_t committed;
};

struct writer {
    struct nmt_jfr_chunk *chunk;
    const struct nmt_snapshot *snapshot;
    const struct nmt_process_info *process;
    GArray *steps;
    GHashTable *types; /* keys, by category */
    uint64_t *methods; /* keys, by frame; 0 until one is needed */
    uint64_t frame_types[2];
};

/* HotSpot's events have no place for a process, and readers group them by type. */
static uint64_t type_of(const struct writer *writer, const char *category)
{
    uint64_t key = category ? GPOINTER_TO_SIZE(g_hash_table_lookup(writer->types, category)) : 0;

    if (category && !key) {
        g_autofree char *name = nmt_export_names_processes(writer->snapshot)
                                    ? g_strdup_printf("%s (%u): %s", writer->process->comm,
                                                      writer->process->pid, category)
                                    : g_strdup(category);

        key = nmt_jfr_add_name(writer->chunk, NMT_JFR_MEMORY_TYPE, name);
        g_hash_table_insert(writer->types, (void *)category, GSIZE_TO_POINTER(key));
    }
    return key;
}

static uint64_t symbol_of(const struct writer *writer, const char *text)
{
    return text ? nmt_jfr_add_name(writer->chunk, NMT_JFR_SYMBOL, text) : 0;
}

/* A module stands as the class, and readers need a Java signature. */
static uint64_t method_of(const struct writer *writer, const struct nmt_frame_info *frame)
{
    const struct nmt_module_info *module = nmt_process_module(writer->process, frame->module_ref);
    g_autofree char *name = nmt_stacks_frame_name(writer->process, frame);
    GString *class = NMT_JFR_VALUE(symbol_of(writer, module ? module->name : "unknown"));
    uint64_t class_key = nmt_jfr_add_constant(writer->chunk, NMT_JFR_CLASS, class);
    GString *method = NMT_JFR_VALUE(class_key, symbol_of(writer, name), symbol_of(writer, "()V"));

    return nmt_jfr_add_constant(writer->chunk, NMT_JFR_METHOD, method);
}

static uint64_t stack_of(const struct writer *writer, const struct nmt_timed_info *event)
{
    struct nmt_site_info stack = nmt_timed_stack(event);
    if (!stack.frame_count)
        return 0;

    GString *value = NMT_JFR_VALUE(stack.end != NMT_END_ENTRY, stack.frame_count);
    for (uint32_t depth = 0; depth < stack.frame_count; depth++) {
        const struct nmt_frame_info *frame = nmt_site_frame(writer->process, &stack, depth);
        uint64_t *method = &writer->methods[nmt_site_frame_index(writer->process, &stack, depth)];

        if (!*method)
            *method = method_of(writer, frame);
        nmt_jfr_put_number(value, *method);
        nmt_jfr_put_number(value, frame->line ? frame->line : (uint32_t)-1);
        nmt_jfr_put_number(value, writer->frame_types[frame->inlined]);
    }
    return nmt_jfr_add_constant(writer->chunk, NMT_JFR_STACK, value);
}

static uint64_t thread_of(const struct writer *writer, const struct nmt_timed_info *event)
{
    GString *value = g_string_new(NULL);

    nmt_jfr_put_text(value, event->thread);
    nmt_jfr_put_number(value, event->tid);
    nmt_jfr_put_text(value, NULL);
    nmt_jfr_put_number(value, 0);
    return nmt_jfr_add_constant(writer->chunk, NMT_JFR_THREAD, value);
}

static void add_timed(const struct writer *writer, const struct nmt_timed_info *event)
{
    nmt_jfr_add_event(writer->chunk, NMT_JFR_TIMED + event->kind,
                      NMT_JFR_VALUE(event->start, event->duration, thread_of(writer, event),
                                    stack_of(writer, event), symbol_of(writer, event->call),
                                    type_of(writer, event->category), event->address, event->bytes,
                                    writer->process->pid));
}

static void add_interval(const struct writer *writer, const struct nmt_interval_info *interval)
{
    const struct nmt_usage *total = &interval->total;
    struct nmt_traffic traffic = nmt_activity_traffic(&interval->activity);
    const uint64_t heap[] = {total->malloc.bytes, total->malloc.count, total->malloc.peak_bytes,
                             traffic.allocations, traffic.allocated_bytes};
    bool has_malloc = nmt_export_has_malloc(writer->snapshot, writer->process);
    GString *value =
        NMT_JFR_VALUE(interval->start, nmt_excess(interval->end, interval->start),
                      writer->process->pid, nmt_usage_reserved(total), nmt_usage_committed(total),
                      total->resident ? total->resident : UNKNOWN);

    for (size_t i = 0; i < G_N_ELEMENTS(heap); i++)
        nmt_jfr_put_number(value, has_malloc ? heap[i] : UNKNOWN);
    nmt_jfr_add_event(writer->chunk, NMT_JFR_INTERVAL, value);
}

static void add_categories(const struct writer *writer, const struct nmt_timeline *timeline,
                           const struct nmt_interval_info *interval)
{
    for (uint32_t i = 0; i < interval->row_count; i++) {
        const struct nmt_group_info *row = nmt_interval_row(timeline, interval, i);

        nmt_jfr_add_event(writer->chunk, NMT_JFR_USAGE,
                          NMT_JFR_VALUE(interval->end, type_of(writer, row->name),
                                        nmt_usage_reserved(&row->usage),
                                        nmt_usage_committed(&row->usage)));
    }
}

static void add_steps(const struct writer *writer, const struct nmt_timeline *timeline)
{
    struct step held = {0};

    for (guint i = 0; i < timeline->intervals->len; i++) {
        const struct nmt_interval_info *interval = nmt_timeline_interval(timeline, i);
        struct step now = {interval->end, false, nmt_usage_reserved(&interval->total),
                           nmt_usage_committed(&interval->total)};
        struct step change = {now.time, false, now.reserved - held.reserved,
                              now.committed - held.committed};

        g_array_append_val(writer->steps, change);
        held = now;
    }
    if (writer->process->exited)
        g_array_append_vals(writer->steps,
                            &((struct step){held.time, true, -held.reserved, -held.committed}), 1);
}

static void add_description(const struct writer *writer)
{
    const struct nmt_process_info *process = writer->process;
    g_autoptr(GPtrArray) warnings = nmt_moments_warnings(process);
    GString *value = NMT_JFR_VALUE(process->began, process->pid, process->exact, process->exited);

    nmt_jfr_put_text(value, nmt_snapshot_level_name(writer->snapshot));
    nmt_jfr_put_text(value, process->comm);
    nmt_jfr_put_text(value, process->cmdline);
    nmt_jfr_add_event(writer->chunk, NMT_JFR_PROCESS, value);
    for (guint i = 0; i < warnings->len; i++) {
        value = NMT_JFR_VALUE(process->began, process->pid);
        nmt_jfr_put_text(value, warnings->pdata[i]);
        nmt_jfr_add_event(writer->chunk, NMT_JFR_WARNING, value);
    }
}

static void add_process(struct writer writer, const struct nmt_process_info *process)
{
    NMT_AUTO_TIMELINE timeline = nmt_moments_of(writer.snapshot, process);
    g_autoptr(GHashTable) types = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree uint64_t *methods = g_new0(uint64_t, process->frames->len + 1);

    writer.process = process;
    writer.types = types;
    writer.methods = methods;
    add_description(&writer);
    for (guint i = 0; i < timeline.intervals->len; i++) {
        const struct nmt_interval_info *interval = nmt_timeline_interval(&timeline, i);

        add_interval(&writer, interval);
        /* Two readings at one instant would add up to twice the total. */
        if (i + 1 == timeline.intervals->len || interval[1].end != interval->end)
            add_categories(&writer, &timeline, interval);
    }
    add_steps(&writer, &timeline);
    for (guint i = 0; i < timeline.events->len; i++)
        add_timed(&writer, &g_array_index(timeline.events, struct nmt_timed_info, i));
}

static int compare_steps(const void *one, const void *other)
{
    const struct step *a = one;
    const struct step *b = other;

    return a->time != b->time ? NMT_COMPARE(a->time, b->time) : a->is_exit - b->is_exit;
}

/* One total whenever an interval of any process ends. */
static void add_totals(struct nmt_jfr_chunk *chunk, GArray *steps)
{
    struct step sum = {0};

    g_array_sort(steps, compare_steps);
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);

        sum.reserved += step->reserved;
        sum.committed += step->committed;
        if (!step->is_exit && (i + 1 == steps->len || compare_steps(step, step + 1)))
            nmt_jfr_add_event(chunk, NMT_JFR_USAGE_TOTAL,
                              NMT_JFR_VALUE(step->time, sum.reserved, sum.committed));
    }
}

void nmt_jfr_report(FILE *stream, const struct nmt_snapshot *snapshot,
                    G_GNUC_UNUSED const struct nmt_report_options *options)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    struct writer writer = {.chunk = nmt_jfr_chunk_new(), .snapshot = snapshot, .steps = steps};

    writer.frame_types[false] = nmt_jfr_add_name(writer.chunk, NMT_JFR_FRAME_TYPE, "Native");
    writer.frame_types[true] = nmt_jfr_add_name(writer.chunk, NMT_JFR_FRAME_TYPE, "Inlined");
    for (guint i = 0; i < snapshot->processes->len; i++)
        add_process(writer, snapshot->processes->pdata[i]);
    add_totals(writer.chunk, steps);
    nmt_jfr_chunk_finish(writer.chunk, stream, (uint64_t)snapshot->started * 1000,
                         snapshot->duration);
}
