/*
 * Usage: api_census inspect|peek|attach PID, or api_census core FILE. Prints the heaps and the
 * groups of a census that libnmtrace takes, and its first cause, with tabs between the fields.
 */
#include <err.h>
#include <inttypes.h>
#include <nmtrace/nmtrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void view_of_trace(pid_t pid, struct nmtrace_view *view)
{
    struct nmtrace_tracer *tracer;
    struct nmtrace_error error;

    if (nmtrace_attach(pid, NULL, &tracer, &error) < 0)
        errx(1, "%s", error.message);
    if (nmtrace_query(tracer, 0, NMTRACE_ALL, view) < 0 || view->present & NMTRACE_HEAP)
        errx(1, "NMTRACE_ALL failed, or took a census");
    nmtrace_view_release(view);
    if (nmtrace_query(tracer, 0, NMTRACE_HEAP, view) < 0)
        errx(1, "no census");
    nmtrace_tracer_free(tracer);
}

static void view_without_probes(const char *mode, const char *target, struct nmtrace_view *view)
{
    NMTRACE_INIT(nmtrace_options, options);
    struct nmtrace_snapshot *snapshot;
    struct nmtrace_error error;

    options.flags = strcmp(mode, "peek") == 0 ? NMTRACE_WITH_PEEK : NMTRACE_WITH_HEAP;
    if ((strcmp(mode, "core") == 0
             ? nmtrace_inspect_core(target, &options, &snapshot, &error)
             : nmtrace_inspect((pid_t)strtol(target, NULL, 10), &options, &snapshot, &error)) < 0)
        errx(1, "%s", error.message);
    if (nmtrace_snapshot_view(snapshot, 0, view) < 0)
        errx(1, "no view");
    nmtrace_snapshot_free(snapshot);
}

int main(int argc, char **argv)
{
    NMTRACE_INIT(nmtrace_view, view);
    NMTRACE_INIT(nmtrace_allocator, heap);
    NMTRACE_INIT(nmtrace_group, group);
    NMTRACE_INIT(nmtrace_cause, cause);

    if (argc != 3)
        errx(2, "needs a mode and a target");
    if (strcmp(argv[1], "attach") == 0)
        view_of_trace((pid_t)strtol(argv[2], NULL, 10), &view);
    else
        view_without_probes(argv[1], argv[2], &view);
    printf("present\t%d\t%d\n", !!(view.present & NMTRACE_HEAP), !!(view.present & NMTRACE_LOST));
    for (size_t i = 0; nmtrace_view_allocator(&view, i, &heap) == 0; i++)
        printf("%s\t%s\t%" PRIu64 "\n", heap.name, heap.state, heap.in_use);
    for (size_t i = 0; nmtrace_view_group(&view, i, &group) == 0; i++)
        printf("%s\t%s\t%" PRIu64 "\t%s\n", group.type, group.lost ? "lost" : group.holder,
               group.count, group.sample ? group.sample : "");
    if (nmtrace_view_cause(&view, 0, &cause) == 0)
        printf("%s\t%s\t%" PRIu64 "\t\n", cause.kind, cause.type, cause.bytes);
    nmtrace_view_release(&view);
    return 0;
}
