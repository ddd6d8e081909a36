#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "unit.h"

static void write_text(FILE *stream, const void *text)
{
    fputs(text, stream);
}

static const char *scratch_listing(void)
{
    return output_of(formatted("ls -AF %s", scratch_path("")));
}

/* Writes what a reader sees at `path` while the new file is being written. */
static void write_what_is_there(FILE *stream, const void *path)
{
    fputs("was ", stream);
    fflush(stream);
    fputs(file_contents(path, NULL), stream);
}

static void a_file_is_replaced_at_once_through_links_and_stays_private(void)
{
    const char *path = scratch_file("report", "old");
    struct stat status;

    assert_int_equal(symlink("report", scratch_path("link")), 0);
    assert_true(nmt_output_write(scratch_path("link"), write_what_is_there, path, NULL));
    assert_string_equal(file_contents(path, NULL), "was old");
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_string_equal(scratch_listing(), "link@\nreport\n");
    assert_true(nmt_output_same_file(path, scratch_path("link")));
    assert_true(nmt_output_same_file(scratch_path("new"), scratch_path("./new")));
    assert_false(nmt_output_same_file(path, scratch_path("new")));
}

/* A limit on the size of files stands in for a full disk. */
static void a_write_that_fails_leaves_the_old_file_and_nothing_else(void)
{
    static const size_t sizes[] = {100, 100000}; /* failing at the flush, and before it */
    const char *path = scratch_file("report", "old");
    struct rlimit usual;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    FOR_EACH (size, sizes) {
        g_autoptr(GError) error = NULL;

        setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, usual.rlim_max});
        bool written =
            nmt_output_write(path, write_text, freed_later(g_strnfill(*size, 'x')), &error);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_false(written);
        assert_int_equal(error->code, EFBIG);
        assert_string_equal(file_contents(path, NULL), "old");
        assert_string_equal(scratch_listing(), "report\n");
    }
}

static void a_pipe_is_written_in_place(void)
{
    const char *path = scratch_path("pipe");
    char received[8] = "";

    assert_int_equal(mkfifo(path, 0600), 0);
    NMT_AUTOCLOSE int reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_true(nmt_output_write(path, write_text, "report", NULL));
    assert_int_equal(read(reader, received, sizeof(received) - 1), strlen("report"));
    assert_string_equal(received, "report");
    assert_string_equal(scratch_listing(), "pipe|\n");
}

static void a_check_foretells_failure_and_changes_nothing(void)
{
    static const struct {
        const char *name;
        int code;
    } cases[] = {{"new", 0},       {"report", 0},           {".", EISDIR},
                 {"new/", EISDIR}, {"missing/new", ENOENT}, {"report/new", ENOTDIR}};
    const char *path = scratch_file("report", "old");

    FOR_EACH (row, cases) {
        g_autoptr(GError) error = NULL;

        assert_int_equal(nmt_output_check(scratch_path(row->name), &error), !row->code);
        assert_int_equal(error ? error->code : 0, row->code);
    }
    assert_string_equal(file_contents(path, NULL), "old");
    assert_string_equal(scratch_listing(), "report\n");
}

static void our_own_links_lead_where_the_kernel_takes_them(void)
{
    static const char *const names[] = {"a", "b", "c", "a/b", "a/c", "a/b/c"};
    static const char *const steps[] = {"a", "b", "c", ".", "a/..", "a/b", "b/", "c//a"};

    FOR_ROUNDS (200) {
        const char *top = scratch_path(formatted("%" G_GUINT64_FORMAT, round_));

        assert_int_equal(mkdir(top, 0700), 0);
        FOR_EACH (name, names) {
            const char *entry = formatted("%s/%s", top, *name);
            const char *text =
                formatted("%s/%s", random_below(2) ? top : ".", RANDOM_ELEMENT(steps));
            int failed = random_below(2) ? mkdir(entry, 0700) : symlink(text, entry);

            assert_true(!failed || errno == ENOENT || errno == ELOOP || errno == EEXIST);
        }
        const char *path = formatted("%s/%s/%s", top, RANDOM_ELEMENT(steps), RANDOM_ELEMENT(names));
        bool written = nmt_output_write(path, write_text, "report", NULL);
        if (written)
            assert_string_equal(file_contents(path, NULL), "report");
        NMT_AUTOCLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        assert_int_equal(written, fd >= 0);
    }
}

int main(void)
{
    return RUN_TESTS(a_file_is_replaced_at_once_through_links_and_stays_private,
                     a_write_that_fails_leaves_the_old_file_and_nothing_else,
                     a_pipe_is_written_in_place, a_check_foretells_failure_and_changes_nothing,
                     our_own_links_lead_where_the_kernel_takes_them);
}
