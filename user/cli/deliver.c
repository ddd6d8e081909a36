#include "cli/deliver.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/messages.h"
#include "snapshot/storage.h"

struct report {
    const struct nmt_settings *settings;
    const struct nmt_snapshot *snapshot;
    const struct nmt_diff *diff; /* instead of the snapshot */
};

static void write_report(FILE *stream, const void *data)
{
    const struct report *report = data;
    const struct nmt_settings *settings = report->settings;

    if (report->diff)
        settings->format->write_diff(stream, report->diff, &settings->report);
    else
        settings->format->write_report(stream, report->snapshot, &settings->report);
}

/* Through a stream of its own, since standard error has no buffer. */
static bool print(const struct report *report, FILE *usual)
{
    g_autoptr(GError) error = NULL;

    if (nmt_output_write_fd(fileno(usual), write_report, report) || errno == EPIPE)
        return true;
    nmt_fail_errno(&error, "cannot write the report");
    return nmt_say_error(error, false);
}

static bool deliver(const struct report *report, FILE *usual, bool is_only_record)
{
    const char *path = report->settings->report_path;
    g_autoptr(GError) error = NULL;

    if (!path)
        return print(report, usual);
    if (nmt_output_write(path, write_report, report, &error))
        return true;
    struct nmt_settings readable = *report->settings;
    if (readable.format->binary)
        readable.format = nmt_format_find("text", NULL);
    nmt_say("%s%s", error->message, is_only_record ? "; the report is printed instead" : "");
    if (is_only_record)
        print(&(struct report){&readable, report->snapshot, report->diff}, usual);
    return false;
}

bool nmt_deliver_snapshot(const struct nmt_settings *settings, const struct nmt_snapshot *snapshot,
                          FILE *usual)
{
    g_autoptr(GError) error = NULL;

    /* Past a limit on file size, a write should fail and not kill us. */
    signal(SIGXFSZ, SIG_IGN);
    bool saved =
        settings->snapshot_path && nmt_snapshot_save(snapshot, settings->snapshot_path, &error);
    bool reported =
        deliver(&(struct report){settings, snapshot, NULL}, usual, !saved && settings->is_live);
    if (error)
        nmt_say_error(error, 0);
    return reported && !error;
}

bool nmt_deliver_diff(const struct nmt_settings *settings, const struct nmt_diff *diff)
{
    if (!settings->format->write_diff) {
        nmt_say("a diff cannot be shown as %s; use text, json, html, pprof or folded",
                settings->format->name);
        return false;
    }
    signal(SIGXFSZ, SIG_IGN);
    return deliver(&(struct report){settings, NULL, diff}, stdout, false);
}

bool nmt_deliver_spares(const struct nmt_settings *settings, const char *path)
{
    if (settings->report_path && nmt_output_same_file(settings->report_path, path))
        nmt_say("--report-file would overwrite the snapshot %s", path);
    else if (settings->snapshot_path && nmt_output_same_file(settings->snapshot_path, path))
        nmt_say("--output would overwrite %s", path);
    else
        return true;
    return false;
}

static void say_of_naming(const char *text, bool is_warning)
{
    nmt_say("%s%s", is_warning ? "warning: " : "", text);
}

void nmt_deliver_name(const struct nmt_settings *settings, struct nmt_snapshot *snapshot)
{
    nmt_afterwards_name(snapshot, &settings->debug, say_of_naming);
}

struct nmtrace_snapshot *nmt_deliver_load(const struct nmt_settings *settings, const char *path)
{
    struct nmtrace_error error;
    struct nmtrace_snapshot *snapshot = NULL;

    if (nmt_deliver_spares(settings, path) &&
        nmtrace_snapshot_load_at(path, settings->moment, &snapshot, &error) != 0)
        nmt_say("%s", error.message);
    if (snapshot)
        nmt_deliver_name(settings, snapshot->frozen);
    return snapshot;
}
