/*
 * Traces a process for two seconds, then prints its categories and the sites that grew.
 *
 *     cc example.c $(pkg-config --cflags --libs nmtrace) -o example
 *     sudo ./example PID
 */
#include <ctype.h>
#include <inttypes.h>
#include <nmtrace/nmtrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Names come from the target, which must not get to steer our terminal. */
static void print_name(const char *name)
{
    for (; *name; name++)
        putchar(isprint((unsigned char)*name) ? *name : '?');
    putchar('\n');
}

static int print_categories(struct nmtrace_tracer *tracer)
{
    NMTRACE_INIT(nmtrace_view, view);
    int result = nmtrace_query(tracer, 0, NMTRACE_RESIDENCY | NMTRACE_THREAD_STACKS, &view);

    if (result < 0)
        return result;
    printf("malloc: %" PRIu64 " bytes in %" PRIu64 " blocks%s\n", view.total.malloc.bytes,
           view.total.malloc.count, view.exact ? "" : " (not exact)");
    if (view.present & NMTRACE_THREAD_STACKS)
        printf("threads: %" PRIu64 ", with %" PRIu64 " bytes of stack resident\n",
               view.thread_count, view.thread_stacks.resident);
    for (size_t i = 0; (view.present & NMTRACE_RESIDENCY) && i < view.category_count; i++) {
        printf("%12" PRIu64 " resident in ", view.categories[i]->usage.resident);
        print_name(view.categories[i]->name);
    }
    nmtrace_view_release(&view);
    return 0;
}

static int print_growth(struct nmtrace_tracer *tracer)
{
    NMTRACE_INIT(nmtrace_view, view);
    NMTRACE_INIT(nmtrace_site, site);
    NMTRACE_INIT(nmtrace_frame, frame);
    struct nmtrace_diff *diff;
    int result = nmtrace_tracer_diff(tracer, 0, NMTRACE_SITES, &diff);

    if (result < 0)
        return result;
    result = nmtrace_diff_view(diff, 0, &view);
    nmtrace_diff_free(diff);
    for (size_t i = 0; i < 5 && nmtrace_view_site(&view, i, &site) == 0; i++) {
        if (site.usage.malloc.bytes <= site.old_usage.malloc.bytes)
            break;
        printf("+%" PRIu64 " bytes from\n", site.usage.malloc.bytes - site.old_usage.malloc.bytes);
        for (size_t depth = 0; nmtrace_site_frame(&site, depth, &frame) == 0; depth++) {
            printf("    0x%" PRIx64 " ", frame.address);
            print_name(frame.function ? frame.function : "");
        }
    }
    nmtrace_view_release(&view);
    return result;
}

int main(int argc, char **argv)
{
    struct nmtrace_tracer *tracer;
    struct nmtrace_error error;

    if (argc != 2) {
        fputs("usage: example PID\n", stderr);
        return 2;
    }
    if (nmtrace_attach((pid_t)strtol(argv[1], NULL, 10), NULL, &tracer, &error) < 0) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    nmtrace_tracer_baseline(tracer);
    fputs("tracing\n", stderr);
    sleep(2);
    bool failed = print_categories(tracer) < 0 || print_growth(tracer) < 0;
    nmtrace_tracer_free(tracer);
    return failed;
}
