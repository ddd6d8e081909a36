#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/destination.h"
#include "base/files.h"

struct temporary_name {
    char text[32];
};

static bool is_stream(const struct nmt_destination *target)
{
    return target->is_descriptor || (target->handle >= 0 && !S_ISREG(target->status.st_mode));
}

static bool is_writable(const struct nmt_destination *target)
{
    return target->handle < 0 || faccessat(target->directory, target->name, W_OK, 0) == 0;
}

static int create_beside(const struct nmt_destination *target, struct temporary_name *name)
{
    guint64 random;

    if (!is_writable(target) || getrandom(&random, sizeof(random), GRND_INSECURE) < 0)
        return -1;
    g_snprintf(name->text, sizeof(name->text), ".nmtrace-%016" G_GINT64_MODIFIER "x", random);
    return openat(target->directory, name->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  target->handle >= 0 ? target->status.st_mode & 0666 : 0666);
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
    NMT_DESTINATION(target);
    struct temporary_name temporary;

    if (!nmt_destination_find(&target, path, error))
        return false;
    if (is_stream(&target))
        return write_and_close(nmt_destination_open(&target, O_WRONLY | O_APPEND, 0), false, writer,
                               data) ||
               nmt_fail_errno(error, "cannot write %s", path);

    int fd = create_beside(&target, &temporary);
    if (write_and_close(fd, true, writer, data) &&
        renameat(target.directory, temporary.text, target.directory, target.name) == 0)
        return true;
    nmt_fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        unlinkat(target.directory, temporary.text, 0);
    return false;
}

bool nmt_output_check(const char *path, GError **error)
{
    NMT_DESTINATION(target);
    struct temporary_name temporary;
    bool names_file = *path && !g_str_has_suffix(path, "/");

    if (names_file && !nmt_destination_find(&target, path, error))
        return false;
    if (!names_file || (target.handle >= 0 && S_ISDIR(target.status.st_mode)))
        return nmt_fail(error, EISDIR, "cannot write '%s': it names a directory, not a file", path);
    if (is_stream(&target))
        return is_writable(&target) || nmt_fail_errno(error, "cannot write %s", path);

    NMT_AUTOCLOSE int fd = create_beside(&target, &temporary);
    if (fd < 0)
        return nmt_fail_errno(error, "cannot write %s", path);
    unlinkat(target.directory, temporary.text, 0);
    /* A full disk still lets an empty file be made. */
    return write(fd, "", 1) == 1 || nmt_fail_errno(error, "cannot write %s", path);
}

void nmt_output_remove(const char *path)
{
    NMT_DESTINATION(target);

    if (nmt_destination_find(&target, path, NULL) && !is_stream(&target))
        unlinkat(target.directory, target.name, 0);
}

bool nmt_output_same_file(const char *output, const char *other)
{
    NMT_DESTINATION(first);
    NMT_DESTINATION(second);
    struct stat status[2];

    if (!nmt_destination_find(&first, output, NULL) || is_stream(&first))
        return false;
    /* `other` may be an input, which is read through anyone's links. */
    if (first.handle >= 0)
        return stat(other, &status[0]) == 0 && nmt_is_same_inode(&first.status, &status[0]);
    return nmt_destination_find(&second, other, NULL) && g_str_equal(first.name, second.name) &&
           fstat(first.directory, &status[0]) == 0 && fstat(second.directory, &status[1]) == 0 &&
           nmt_is_same_inode(&status[0], &status[1]);
}
