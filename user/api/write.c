/* Snapshots and diffs on their way out: as a file to load again, or as a report. */
#include <errno.h>
#include <inttypes.h>

#include "api/boundary.h"
#include "api/bridge.h"
#include "base/output.h"
#include "export/report.h"
#include "snapshot/storage.h"

struct report {
    const struct nmt_snapshot *snapshot;
    const struct nmt_diff *diff; /* instead of the snapshot */
    const struct nmt_format *format;
    struct nmt_report_options options;
};

static bool check_whole(uint32_t parts, GError **error)
{
    return (parts & NMTRACE_SITES) ||
           nmt_fail(error, EINVAL, "it was taken without NMTRACE_SITES, so it is incomplete");
}

int nmtrace_snapshot_save(const struct nmtrace_snapshot *snapshot, const char *path,
                          struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;

    if (NMT_REQUIRE(snapshot, &cause) && NMT_REQUIRE(path, &cause) &&
        check_whole(snapshot->parts, &cause))
        nmt_snapshot_save(snapshot->frozen, path, &cause);
    return nmt_api_result(cause, error);
}

static bool configure(struct report *report, const struct nmtrace_report_options *given,
                      GError **error)
{
    struct nmtrace_report_options options = {0};

    if (!nmt_api_take(&options, sizeof(options), given, NMT_REPORT_OPTIONS_SIZE, error))
        return false;
    uint64_t scale = options.scale ? options.scale : NMT_KIB;
    if (scale != 1 && scale != NMT_KIB && scale != NMT_MIB && scale != NMT_GIB)
        return nmt_fail(error, EINVAL, "scale %" PRIu64 " is not 1, 1024, 1 << 20 or 1 << 30",
                        scale);
    report->options = (struct nmt_report_options){
        .scale = scale, .detail = options.detail, .grouping = NMT_BY_NOTHING};
    report->format = nmt_format_find(options.format ? options.format : "text", error);
    return report->format &&
           (!report->diff || report->format->write_diff ||
            nmt_fail(error, EINVAL, "a diff cannot be shown as %s", report->format->name));
}

static void put_report(FILE *stream, const void *data)
{
    const struct report *report = data;

    if (report->diff)
        report->format->write_diff(stream, report->diff, &report->options);
    else
        report->format->write_report(stream, report->snapshot, &report->options);
}

static void write_report(struct report report, const struct nmtrace_report_options *options, int fd,
                         GError **error)
{
    if (configure(&report, options, error) && !nmt_output_write_fd(fd, put_report, &report))
        nmt_fail_errno(error, "cannot write the report");
}

int nmtrace_snapshot_write(const struct nmtrace_snapshot *snapshot,
                           const struct nmtrace_report_options *options, int fd,
                           struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;

    if (NMT_REQUIRE(snapshot, &cause) && check_whole(snapshot->parts, &cause))
        write_report((struct report){.snapshot = snapshot->frozen}, options, fd, &cause);
    return nmt_api_result(cause, error);
}

int nmtrace_diff_write(const struct nmtrace_diff *diff,
                       const struct nmtrace_report_options *options, int fd,
                       struct nmtrace_error *error)
{
    g_autoptr(GError) cause = NULL;

    if (NMT_REQUIRE(diff, &cause) && check_whole(diff->parts, &cause))
        write_report((struct report){.diff = diff->changes}, options, fd, &cause);
    return nmt_api_result(cause, error);
}
