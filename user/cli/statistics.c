#include "cli/statistics.h"

#include <errno.h>
#include <jansson.h>

#include "base/output.h"

static double figure(const json_t *statistics, const char *group, const char *name)
{
    return json_number_value(
        json_object_get(group ? json_object_get(statistics, group) : statistics, name));
}

static struct nmt_label memory(const json_t *statistics, const char *name)
{
    return nmt_size_label((uint64_t)figure(statistics, "memory", name));
}

static void put_fill(FILE *stream, const json_t *statistics, const char *label, const char *table)
{
    fprintf(stream, "%-14s%.0f; the fullest process has %.1f%% of its limit of %.0f\n", label,
            figure(statistics, table, "count"),
            100 * figure(statistics, table, "fullest") / MAX(figure(statistics, table, "limit"), 1),
            figure(statistics, table, "limit"));
}

static void write_text(FILE *stream, const void *statistics)
{
    double cpu = figure(statistics, "cpu", "user") + figure(statistics, "cpu", "system");
    double duration = figure(statistics, NULL, "duration");

    fprintf(stream,
            "Native Memory Tracking Statistics:\n\nTracer:       %.0f, tracing for %.1f s\n",
            figure(statistics, NULL, "tracer"), duration);
    fprintf(stream,
            "Memory:       resident=%s (peak=%s), anonymous=%s, ring=%s, which is mapped twice; "
            "%.0f descriptors\n",
            memory(statistics, "resident").text, memory(statistics, "peak_resident").text,
            memory(statistics, "anonymous").text, memory(statistics, "ring").text,
            figure(statistics, "memory", "descriptors"));
    fprintf(stream, "CPU:          %.2f s with its start, or %.1f%% of a core\n", cpu,
            100 * cpu / MAX(duration, cpu));
    fprintf(stream, "Events:       %.0f, lost %.0f events and %.0f stacks\n",
            figure(statistics, NULL, "events"), figure(statistics, "lost", "events"),
            figure(statistics, "lost", "stacks"));
    fprintf(stream, "Processes:    %.0f live of at most %.0f, and the tables of %.0f that exited\n",
            figure(statistics, "processes", "live"), figure(statistics, "processes", "limit"),
            figure(statistics, "processes", "exited_kept"));
    put_fill(stream, statistics, "Live blocks:", "blocks");
    put_fill(stream, statistics, "Call stacks:", "stacks");
    fprintf(stream, "Page samples: %.0f\n", figure(statistics, NULL, "page_samples"));
}

static void write_json(FILE *stream, const void *statistics)
{
    json_dumpf(statistics, stream, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    fputc('\n', stream);
}

bool nmt_statistics_show(const struct nmt_settings *settings, GBytes *answer, GError **error)
{
    bool as_json = g_str_equal(settings->format->name, "json");
    nmt_output_writer *writer = as_json ? write_json : write_text;

    if (!as_json && !g_str_equal(settings->format->name, "text"))
        return nmt_fail(error, EINVAL, "statistics cannot be shown as %s; use text or json",
                        settings->format->name);
    json_auto_t *statistics =
        json_loadb(g_bytes_get_data(answer, NULL), g_bytes_get_size(answer), 0, NULL);
    if (!statistics)
        return nmt_fail(error, EBADMSG, "the tracer's answer is malformed");
    if (settings->report_path)
        return nmt_output_write(settings->report_path, writer, statistics, error);
    return nmt_output_write_fd(fileno(stdout), writer, statistics) ||
           nmt_fail_errno(error, "cannot write the statistics");
}
