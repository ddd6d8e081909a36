/* Trace-event JSON, an event a line. Times are microseconds since the trace began. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/exports.h"
#include "export/json_parts.h"
#include "export/moments.h"
#include "export/stacks.h"

struct writer {
    FILE *stream;
    size_t event_count;
    const struct nmt_snapshot *snapshot;
    const struct nmt_process_info *process;
    GHashTable *quoted; /* JSON strings, by the address of a text or a frame */
};

static const enum nmt_weight columns[] = {NMT_WEIGHT_RESIDENT, NMT_WEIGHT_COMMITTED,
                                          NMT_WEIGHT_RESERVED, NMT_WEIGHT_MALLOC};

static const char *remember(const struct writer *writer, const void *key, const char *text)
{
    g_autofree char *printable = nmt_text_printable(text ? text : "");
    json_t *string = json_string(printable);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

    json_decref(string);
    g_hash_table_insert(writer->quoted, (void *)key, quoted);
    return quoted;
}

/* `text` must last while the process is written. */
static const char *quote(const struct writer *writer, const char *text)
{
    const char *quoted = g_hash_table_lookup(writer->quoted, text);

    return quoted ? quoted : remember(writer, text, text);
}

static const char *quote_frame(const struct writer *writer, const struct nmt_frame_info *frame)
{
    const char *quoted = g_hash_table_lookup(writer->quoted, frame);
    g_autofree char *name = quoted ? NULL : nmt_stacks_frame_name(writer->process, frame);

    return quoted ? quoted : remember(writer, frame, name);
}

static void write_time(const struct writer *writer, const char *member, uint64_t nanoseconds)
{
    fprintf(writer->stream, "\"%s\":%" PRIu64 ".%03" PRIu64 ",", member, nanoseconds / 1000,
            nanoseconds % 1000);
}

/* The caller adds at least the arguments, and closes it. `name` needs no quoting. */
static void open_event(struct writer *writer, char phase, const char *name, uint32_t tid,
                       uint64_t time)
{
    nmt_json_separate(writer->stream, writer->event_count++);
    fprintf(writer->stream, "{\"ph\":\"%c\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,", phase, name,
            writer->process->pid, tid);
    write_time(writer, "ts", time);
}

static void write_name(struct writer *writer, const char *kind, uint32_t tid, const char *name)
{
    open_event(writer, 'M', kind, tid, 0);
    fprintf(writer->stream, "\"args\":{\"name\":%s}}", quote(writer, name));
}

static void write_note(struct writer *writer, const char *kind, const char *text)
{
    open_event(writer, 'i', kind, writer->process->pid, writer->process->began);
    fprintf(writer->stream, "\"s\":\"p\",\"cat\":\"nmtrace\",\"args\":{\"text\":%s}}",
            quote(writer, text));
}

/* Those above zero, by quoted name. Names that differ only in what cannot be shown add up. */
static GHashTable *category_values(const struct writer *writer, enum nmt_weight column,
                                   const struct nmt_timeline *timeline,
                                   const struct nmt_interval_info *interval)
{
    GHashTable *values = g_hash_table_new(g_str_hash, g_str_equal);

    for (uint32_t i = 0; interval && i < interval->row_count; i++) {
        const struct nmt_group_info *row = nmt_interval_row(timeline, interval, i);
        const char *name = quote(writer, row->name);
        uint64_t value = nmt_weight_of(column, &row->usage) +
                         GPOINTER_TO_SIZE(g_hash_table_lookup(values, name));

        if (value)
            g_hash_table_insert(values, (void *)name, GSIZE_TO_POINTER(value));
    }
    return values;
}

static void write_categories(struct writer *writer, enum nmt_weight column,
                             const struct nmt_timeline *timeline,
                             const struct nmt_interval_info *earlier,
                             const struct nmt_interval_info *interval)
{
    g_autoptr(GHashTable) before = category_values(writer, column, timeline, earlier);
    g_autoptr(GHashTable) values = category_values(writer, column, timeline, interval);
    const char *separator = "\"args\":{";
    GHashTableIter iterator;
    void *name;
    void *value;

    /* A counter keeps its value until the next, so one that is gone must be brought down. */
    for (g_hash_table_iter_init(&iterator, before); g_hash_table_iter_next(&iterator, &name, NULL);)
        if (!g_hash_table_contains(values, name))
            g_hash_table_insert(values, name, NULL);
    if (!g_hash_table_size(values))
        return;
    open_event(writer, 'C', nmt_weight_names[column], writer->process->pid, interval->end);
    for (g_hash_table_iter_init(&iterator, values);
         g_hash_table_iter_next(&iterator, &name, &value); separator = ",")
        fprintf(writer->stream, "%s%s:%zu", separator, (char *)name, GPOINTER_TO_SIZE(value));
    fputs("}}", writer->stream);
}

static void write_totals(struct writer *writer, const struct nmt_interval_info *interval)
{
    const struct nmt_usage *total = &interval->total;

    open_event(writer, 'C', "total", writer->process->pid, interval->end);
    fprintf(writer->stream, "\"args\":{\"reserved\":%" PRIu64 ",\"committed\":%" PRIu64,
            nmt_usage_reserved(total), nmt_usage_committed(total));
    if (writer->process->kernel.known || total->resident)
        fprintf(writer->stream, ",\"resident\":%" PRIu64, total->resident);
    if (nmt_export_has_malloc(writer->snapshot, writer->process))
        fprintf(writer->stream, ",\"malloc\":%" PRIu64, total->malloc.bytes);
    fputs("}}", writer->stream);
}

static void write_activity(struct writer *writer, uint64_t time, uint64_t peak, double bytes,
                           double blocks)
{
    open_event(writer, 'C', "allocated per second", writer->process->pid, time);
    fprintf(writer->stream, "\"args\":{\"bytes\":%.0f,\"blocks\":%.0f}}", bytes, blocks);
    open_event(writer, 'C', "peak", writer->process->pid, time);
    fprintf(writer->stream, "\"args\":{\"malloc\":%" PRIu64 "}}", peak);
}

/* Its rates and peak hold over the interval, so they are drawn from its start. */
static void write_span(struct writer *writer, const struct nmt_interval_info *interval,
                       bool is_followed)
{
    struct nmt_traffic traffic = nmt_activity_traffic(&interval->activity);
    if (interval->end <= interval->start ||
        !nmt_export_has_malloc(writer->snapshot, writer->process))
        return;

    double seconds = nmt_clock_seconds(interval->end - interval->start);
    write_activity(writer, interval->start, interval->total.malloc.peak_bytes,
                   (double)traffic.allocated_bytes / seconds,
                   (double)traffic.allocations / seconds);
    if (!is_followed)
        write_activity(writer, interval->end, interval->total.malloc.bytes, 0, 0);
}

static void write_intervals(struct writer *writer, const struct nmt_timeline *timeline)
{
    guint count = timeline->intervals->len;
    uint64_t last_end = nmt_timeline_interval(timeline, count - 1)->end;
    /* Other processes carry the trace on past this one's end. */
    bool falls_to_zero = writer->process->exited && nmt_export_names_processes(writer->snapshot) &&
                         last_end < writer->snapshot->duration;
    struct nmt_interval_info gone = {.end = last_end + 1000};
    const struct nmt_interval_info *earlier = NULL;

    for (guint i = 0; i < count + falls_to_zero; i++) {
        const struct nmt_interval_info *interval =
            i < count ? nmt_timeline_interval(timeline, i) : &gone;

        if (i < count)
            write_span(writer, interval, i + 1 < count && interval[1].start <= interval->end);
        write_totals(writer, interval);
        for (size_t column = 0; column < G_N_ELEMENTS(columns); column++)
            write_categories(writer, columns[column], timeline, earlier, interval);
        earlier = interval;
    }
}

static void write_timed(struct writer *writer, const struct nmt_timed_info *event)
{
    struct nmt_site_info stack = nmt_timed_stack(event);

    open_event(writer, 'X', nmt_timed_kind_names[event->kind], event->tid, event->start);
    write_time(writer, "dur", event->duration);
    fprintf(writer->stream,
            "\"cat\":\"nmtrace\",\"args\":{\"call\":%s,\"category\":%s,\"bytes\":%" PRIu64
            ",\"address\":\"0x%016" PRIx64 "\",\"stack\":[",
            quote(writer, event->call), quote(writer, event->category), event->bytes,
            event->address);
    for (uint32_t depth = 0; depth < stack.frame_count; depth++) {
        fputs(depth ? "," : "", writer->stream);
        fputs(quote_frame(writer, nmt_site_frame(writer->process, &stack, depth)), writer->stream);
    }
    if (nmt_stacks_ending(&stack))
        fprintf(writer->stream, "%s\"%s\"", stack.frame_count ? "," : "",
                nmt_stacks_ending(&stack));
    fputs("]}}", writer->stream);
}

static void write_process(struct writer *writer, const struct nmt_process_info *process)
{
    NMT_AUTO_TIMELINE timeline = nmt_moments_of(writer->snapshot, process);
    g_autoptr(GPtrArray) warnings = nmt_moments_warnings(process);
    g_autoptr(GHashTable) thread_names = g_hash_table_new(NULL, NULL);

    writer->process = process;
    g_hash_table_remove_all(writer->quoted);
    write_name(writer, "process_name", process->pid, process->comm);
    if (!process->exact)
        write_note(writer, "inexact", "events were lost, or the level samples");
    for (guint i = 0; i < warnings->len; i++)
        write_note(writer, "warning", warnings->pdata[i]);
    write_intervals(writer, &timeline);
    for (guint i = 0; i < timeline.events->len; i++) {
        const struct nmt_timed_info *event =
            &g_array_index(timeline.events, struct nmt_timed_info, i);
        void *tid = GUINT_TO_POINTER(event->tid);

        if (g_strcmp0(g_hash_table_lookup(thread_names, tid), event->thread) != 0)
            write_name(writer, "thread_name", event->tid, event->thread);
        g_hash_table_insert(thread_names, tid, (void *)event->thread);
        write_timed(writer, event);
    }
}

void nmt_perfetto_report(FILE *stream, const struct nmt_snapshot *snapshot,
                         G_GNUC_UNUSED const struct nmt_report_options *options)
{
    g_autoptr(GHashTable) quoted = g_hash_table_new_full(NULL, NULL, NULL, free);
    struct writer writer = {.stream = stream, .snapshot = snapshot, .quoted = quoted};

    fputs("{\"traceEvents\":[", stream);
    for (guint i = 0; i < snapshot->processes->len; i++)
        write_process(&writer, snapshot->processes->pdata[i]);
    fputs("\n],\"otherData\":{", stream);
    nmt_json_members(stream, nmt_json_document(snapshot));
    fputs("}}\n", stream);
}
