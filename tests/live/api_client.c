/*
 * Usage: api_client PID|COMM [RULES]. Traces through libnmtrace, and answers each line of input
 * with a line of JSON. Its names are those of the workloads, which need no escaping.
 */
#include <inttypes.h>
#include <nmtrace/nmtrace.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define THREADS 4
#define QUERIES 25

static void print_usage(const char *name, const struct nmtrace_usage *usage)
{
    printf("\"%s\": {\"reserved\": %" PRIu64 ", \"committed\": %" PRIu64 ", \"resident\": %" PRIu64
           ", \"bytes\": %" PRIu64 ", \"count\": %" PRIu64 ", \"allocations\": %" PRIu64 "}",
           name, usage->reserved, usage->committed, usage->resident, usage->malloc.bytes,
           usage->malloc.count, usage->malloc.allocations);
}

static void print_sites(const struct nmtrace_view *view)
{
    NMTRACE_INIT(nmtrace_site, site);
    NMTRACE_INIT(nmtrace_frame, frame);

    for (size_t i = 0; nmtrace_view_site(view, i, &site) == 0; i++) {
        printf("%s{\"kind\": %u, \"stack\": \"", i ? ", " : "", site.kind);
        for (size_t depth = 0; nmtrace_site_frame(&site, depth, &frame) == 0; depth++)
            printf("%s ", frame.function ? frame.function : "?");
        printf("\", ");
        print_usage("usage", &site.usage);
        printf("}");
    }
}

static void print_view(struct nmtrace_view *view)
{
    printf("{\"pid\": %d, \"present\": %u, \"exact\": %d, \"exited\": %d, \"threads\": %" PRIu64
           ", \"stacks\": %" PRIu64 ", ",
           view->pid, view->present, view->exact, view->exited, view->thread_count,
           view->thread_stacks.resident);
    print_usage("total", &view->total);
    printf(", ");
    print_usage("old_total", &view->old_total);
    printf(", \"categories\": {");
    for (size_t i = 0; i < view->category_count; i++) {
        printf("%s", i ? ", " : "");
        print_usage(view->categories[i]->name, &view->categories[i]->usage);
    }
    printf("}, \"sites\": [");
    print_sites(view);
    printf("]}\n");
    nmtrace_view_release(view);
}

static bool adds_up(const struct nmtrace_view *view)
{
    NMTRACE_INIT(nmtrace_site, site);
    uint64_t by_category = 0;
    uint64_t by_site = 0;

    for (size_t i = 0; i < view->category_count; i++)
        by_category += view->categories[i]->usage.malloc.allocations;
    for (size_t i = 0; nmtrace_view_site(view, i, &site) == 0; i++)
        by_site += site.usage.malloc.allocations;
    return by_category == view->total.malloc.allocations && by_site == by_category;
}

/* Returns NULL if a query failed or was torn. */
static void *query_often(void *tracer)
{
    NMTRACE_INIT(nmtrace_view, view);
    bool sound = true;

    for (int i = 0; sound && i < QUERIES; i++) {
        sound = nmtrace_query(tracer, 0, NMTRACE_ALL | (i % 5 ? NMTRACE_LAST_READING : 0), &view) ==
                    0 &&
                adds_up(&view);
        nmtrace_view_release(&view);
    }
    return sound ? tracer : NULL;
}

static int count_unsound_threads(struct nmtrace_tracer *tracer)
{
    pthread_t threads[THREADS];
    int unsound = 0;

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, query_often, tracer);
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;

        pthread_join(threads[i], &result);
        unsound += !result;
    }
    return unsound;
}

/* "query PID MASK", "diff PID MASK", "baseline", "crowd" or "save PATH". */
static void answer(struct nmtrace_tracer *tracer, const char *command, char *rest)
{
    NMTRACE_INIT(nmtrace_view, view);
    struct nmtrace_snapshot *snapshot = NULL;
    struct nmtrace_diff *diff = NULL;
    char *mask;
    pid_t pid = (pid_t)strtol(rest, &mask, 10);
    uint32_t parts = (uint32_t)strtoul(mask, NULL, 10);
    int result;

    if (strcmp(command, "query") == 0) {
        result = nmtrace_query(tracer, pid, parts, &view);
    } else if (strcmp(command, "diff") == 0) {
        result = nmtrace_tracer_diff(tracer, pid, parts, &diff);
        nmtrace_diff_view(diff, 0, &view);
    } else if (strcmp(command, "baseline") == 0) {
        result = nmtrace_tracer_baseline(tracer);
    } else if (strcmp(command, "crowd") == 0) {
        result = count_unsound_threads(tracer);
    } else {
        nmtrace_tracer_snapshot(tracer, 0, NMTRACE_ALL, &snapshot);
        result = nmtrace_snapshot_save(snapshot, rest, NULL);
    }
    nmtrace_snapshot_free(snapshot);
    nmtrace_diff_free(diff);
    if (view.pid)
        print_view(&view);
    else
        printf("%d\n", result);
}

int main(int argc, char **argv)
{
    NMTRACE_INIT(nmtrace_options, options);
    struct nmtrace_tracer *tracer = NULL;
    struct nmtrace_rules *rules = NULL;
    struct nmtrace_error error = {""};
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    char line[4096];

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 2)
        nmtrace_rules_load(argv[2], &rules, &error);
    options.rules = rules;
    options.level = NMTRACE_LEVEL_DETAIL;
    options.comms = pid ? NULL : argv[1];
    int result = pid ? nmtrace_attach(pid, &options, &tracer, &error)
                     : nmtrace_attach_system(&options, &tracer, &error);
    nmtrace_rules_free(rules);
    printf("%d %s\n", result, error.message);
    while (fgets(line, sizeof(line), stdin)) {
        char *rest = line;
        const char *command = strsep(&rest, " \n");

        answer(tracer, command, strsep(&rest, "\n"));
    }
    nmtrace_tracer_free(tracer);
    return 0;
}
