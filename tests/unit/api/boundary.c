#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "api/bridge.h"
#include "sample.h"

#define expect_failure(call, code, text)                                                           \
    do {                                                                                           \
        assert_int_equal(call, -(code));                                                           \
        assert_contains(error.message, text);                                                      \
    } while (0)

static void a_newer_callers_struct_is_filled_and_a_bad_size_refused(void)
{
    static const size_t bad_sizes[] = {0, sizeof(struct nmtrace_view) - 1, SIZE_MAX};
    struct nmtrace_snapshot *snapshot = nmt_api_wrap(sample_snapshot(NULL), NMTRACE_ALL);
    struct {
        struct nmtrace_view view;
        uint64_t added;
        uint64_t beyond;
    } newer = {{.size = sizeof(newer) - sizeof(newer.beyond)}, 7, 7};

    assert_int_equal(nmtrace_snapshot_view(snapshot, 0, &newer.view), 0);
    assert_int_equal(newer.view.size, sizeof(newer) - sizeof(newer.beyond));
    assert_int_equal(newer.view.pid, 4242);
    assert_int_equal(newer.added, 0);
    assert_int_equal(newer.beyond, 7);
    nmtrace_view_release(&newer.view);
    FOR_EACH (size, bad_sizes) {
        struct nmtrace_view view = {.size = *size};

        assert_int_equal(nmtrace_snapshot_view(snapshot, 0, &view), -EINVAL);
        assert_int_equal(view.pid, 0);
    }
    nmtrace_snapshot_free(snapshot);
}

static void options_are_checked_before_anything_is_traced(void)
{
    static const struct {
        struct nmtrace_options options;
        uint64_t added;
        int code;
        const char *message;
    } cases[] = {{{.size = 8}, 0, EINVAL, "NMTRACE_INIT"},
                 {{.size = sizeof(struct nmtrace_options) + 8}, 1, E2BIG, "newer libnmtrace"},
                 {{.level = NMTRACE_LEVEL_INSPECT}, 0, EINVAL, "not a level"},
                 {{.depth = 257}, 0, ERANGE, "over 256"},
                 {{.flags = 64}, 0, EINVAL, "0x40"},
                 {{.comms = "a"}, 0, EINVAL, "only nmtrace_attach_system"},
                 {{.size = sizeof(struct nmtrace_options) + 8}, 0, EINVAL, "the tracer itself"}};
    struct nmtrace_tracer *tracer = NULL;
    struct nmtrace_error error;

    FOR_EACH (row, cases) {
        struct {
            struct nmtrace_options options;
            uint64_t added;
        } given = {row->options, row->added};

        given.options.size = row->options.size ? row->options.size : sizeof(row->options);
        expect_failure(nmtrace_attach(getpid(), &given.options, &tracer, &error), row->code,
                       row->message);
    }
    expect_failure(nmtrace_attach(0, NULL, &tracer, &error), EINVAL, "0 is not a PID");
    expect_failure(nmtrace_attach((1 << 22) + 1, NULL, &tracer, &error), ESRCH, "no such process");
    assert_null(tracer);
}

static void null_is_an_error_and_no_crash(void)
{
    struct nmtrace_snapshot *snapshot = NULL;
    struct nmtrace_error error;
    NMTRACE_INIT(nmtrace_view, view);
    const int results[] = {nmtrace_rules_load(NULL, NULL, NULL),
                           nmtrace_attach(getpid(), NULL, NULL, NULL),
                           nmtrace_query(NULL, 0, 0, &view),
                           nmtrace_tracer_snapshot(NULL, 0, 0, &snapshot),
                           nmtrace_tracer_baseline(NULL),
                           nmtrace_tracer_diff(NULL, 0, 0, NULL),
                           nmtrace_inspect(getpid(), NULL, NULL, NULL),
                           nmtrace_snapshot_save(NULL, "x", NULL),
                           nmtrace_snapshot_write(NULL, NULL, 1, NULL),
                           nmtrace_snapshot_view(NULL, 0, &view),
                           nmtrace_diff_new(NULL, NULL, NULL),
                           nmtrace_diff_write(NULL, NULL, 1, NULL),
                           nmtrace_diff_view(NULL, 0, &view),
                           nmtrace_view_site(&view, 0, NULL),
                           nmtrace_site_frame(NULL, 0, NULL)};

    FOR_EACH (result, results)
        assert_int_equal(*result, -EINVAL);
    expect_failure(nmtrace_snapshot_load(NULL, &snapshot, &error), EINVAL, "path is NULL");
    nmtrace_rules_free(NULL);
    nmtrace_tracer_free(NULL);
    nmtrace_snapshot_free(NULL);
    nmtrace_diff_free(NULL);
    nmtrace_view_release(NULL);
}

static void a_message_names_the_cause_and_is_safe_to_print(void)
{
    struct nmtrace_snapshot *snapshot = NULL;
    struct nmtrace_rules *rules = NULL;
    struct nmtrace_error error;
    g_autoptr(GString) long_path = g_string_new("/x");

    expect_failure(nmtrace_snapshot_load(scratch_path("a\x1b"), &snapshot, &error), ENOENT,
                   "a\\x1b");
    expect_failure(nmtrace_snapshot_load(scratch_file("text", "hello"), &snapshot, &error), EBADMSG,
                   "not an nmtrace snapshot");
    expect_failure(nmtrace_rules_load(scratch_file("rules", "[A]\ncolour = red\n"), &rules, &error),
                   EINVAL, "rules:2: ");
    for (int padding = 0; padding < 3; padding++) {
        for (int i = 0; i < 400; i++)
            g_string_append(long_path, "\xe2\x82\xac");
        g_string_insert_c(long_path, 1, 'x');
        assert_true(nmtrace_snapshot_load(long_path->str, &snapshot, &error) < 0);
        assert_true(g_utf8_validate(error.message, -1, NULL));
    }
    assert_null(snapshot);
    assert_null(rules);
}

static void a_snapshot_is_saved_loaded_and_written_unless_it_lacks_its_sites(void)
{
    struct nmtrace_snapshot *whole = nmt_api_wrap(sample_snapshot(NULL), NMTRACE_ALL);
    struct nmtrace_snapshot *partial = nmt_api_wrap(sample_snapshot(NULL), NMTRACE_RESIDENCY);
    struct nmtrace_snapshot *loaded;
    struct nmtrace_diff *diff;
    struct nmtrace_error error;
    NMTRACE_INIT(nmtrace_report_options, options);
    int fd = open(scratch_file("report", ""), O_WRONLY | O_CLOEXEC);

    expect_failure(nmtrace_snapshot_save(partial, scratch_path("s"), &error), EINVAL, "incomplete");
    expect_failure(nmtrace_snapshot_write(partial, NULL, fd, &error), EINVAL, "incomplete");
    assert_int_equal(nmtrace_snapshot_save(whole, scratch_path("s"), NULL), 0);
    assert_int_equal(nmtrace_snapshot_load(scratch_path("s"), &loaded, NULL), 0);
    expect_failure(nmtrace_snapshot_load_at(scratch_path("s"), "1s", &loaded, &error), EBADMSG,
                   "recording");
    options.scale = options.detail = 1;
    assert_int_equal(nmtrace_snapshot_write(loaded, &options, fd, NULL), 0);
    assert_string_equal(file_contents(scratch_path("report"), NULL),
                        freed_later(render(AS_TEXT, NULL, whole->frozen, DETAIL_AT(1))));

    assert_int_equal(nmtrace_diff_new(whole, loaded, &diff), 0);
    assert_int_equal(nmtrace_diff_write(diff, NULL, fd, NULL), 0);
    assert_contains(file_contents(scratch_path("report"), NULL), "changes since the old snapshot");
    expect_failure(nmtrace_diff_write(diff, NULL, -1, &error), EBADF, "cannot write");
    options.format = "openmetrics";
    expect_failure(nmtrace_diff_write(diff, &options, fd, &error), EINVAL, "cannot be shown as");
    options.format = "xml";
    expect_failure(nmtrace_snapshot_write(whole, &options, fd, &error), EINVAL, "xml");
    options.scale = 1000;
    expect_failure(nmtrace_snapshot_write(whole, &options, fd, &error), EINVAL, "scale 1000");
    close(fd);
    nmtrace_diff_free(diff);
    nmtrace_snapshot_free(loaded);
    nmtrace_snapshot_free(partial);
    nmtrace_snapshot_free(whole);
}

int main(void)
{
    return RUN_TESTS(a_newer_callers_struct_is_filled_and_a_bad_size_refused,
                     options_are_checked_before_anything_is_traced, null_is_an_error_and_no_crash,
                     a_message_names_the_cause_and_is_safe_to_print,
                     a_snapshot_is_saved_loaded_and_written_unless_it_lacks_its_sites);
}
