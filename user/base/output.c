#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

static bool is_stream(const char *path)
{
    struct stat status;

    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* The file that a link points to is replaced, if the kernel lets us follow the link at all. */
static char *resolve(const char *path)
{
    char *real = access(path, F_OK) == 0 ? realpath(path, NULL) : NULL;

    return real ? real : g_canonicalize_filename(path, NULL);
}

static int create_beside(const char *target, char **temporary)
{
    g_autofree char *directory = g_path_get_dirname(target);
    struct stat old;
    bool exists = stat(target, &old) == 0;

    *temporary = g_build_filename(directory, ".nmtrace-XXXXXX", NULL);
    if (exists ? access(target, W_OK) != 0 : errno != ENOENT)
        return -1;
    return g_mkstemp_full(*temporary, O_WRONLY | O_CLOEXEC,
                          exists ? (int)(old.st_mode & 0666) : 0666);
}

/* Takes over `fd`. Leaves errno set on failure. */
static bool write_and_close(int fd, bool durable, nmt_output_writer *writer, const void *data)
{
    FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");

    if (!stream) {
        nmt_fd_close(&fd);
        return false;
    }
    writer(stream, data);
    bool written = fflush(stream) == 0 && !ferror(stream) && (!durable || fsync(fd) == 0);
    int cause = errno;
    if (fclose(stream) != 0)
        return false;
    errno = cause;
    return written;
}

bool nmt_output_write_fd(int fd, nmt_output_writer *writer, const void *data)
{
    return write_and_close(fcntl(fd, F_DUPFD_CLOEXEC, 0), false, writer, data);
}

bool nmt_output_write(const char *path, nmt_output_writer *writer, const void *data, GError **error)
{
    if (is_stream(path))
        return write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), false, writer, data) ||
               nmt_fail_errno(error, "cannot write %s", path);

    g_autofree char *target = resolve(path);
    g_autofree char *temporary = NULL;
    int fd = create_beside(target, &temporary);
    if (write_and_close(fd, true, writer, data) && rename(temporary, target) == 0)
        return true;
    nmt_fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        unlink(temporary);
    return false;
}

bool nmt_output_check(const char *path, GError **error)
{
    if (!*path || g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR))
        return nmt_fail(error, EISDIR, "cannot write '%s': it names a directory, not a file", path);
    if (is_stream(path))
        return access(path, W_OK) == 0 || nmt_fail_errno(error, "cannot write %s", path);

    g_autofree char *target = resolve(path);
    g_autofree char *temporary = NULL;
    NMT_AUTOCLOSE int fd = create_beside(target, &temporary);
    if (fd < 0)
        return nmt_fail_errno(error, "cannot write %s", path);
    unlink(temporary);
    /* A full disk still lets an empty file be made. */
    return write(fd, "", 1) == 1 || nmt_fail_errno(error, "cannot write %s", path);
}

bool nmt_output_same_file(const char *one, const char *other)
{
    g_autofree char *first = resolve(one);
    g_autofree char *second = resolve(other);

    return !is_stream(one) && g_str_equal(first, second);
}
