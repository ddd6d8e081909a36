#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"

#define FIRST_READ_BYTES 16384

void nmt_fd_close(int *fd)
{
    int saved_errno = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved_errno;
}

static int reopen_if_regular(int handle)
{
    struct stat status;
    char path[32];

    if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    g_snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
    /* O_NONBLOCK: the owner of a lease could otherwise keep us waiting. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int nmt_file_open_regular(int directory, const char *path)
{
    NMT_AUTOCLOSE int handle = openat(directory, path, O_PATH | O_CLOEXEC);

    return reopen_if_regular(handle);
}

int nmt_file_open_in_root(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    NMT_AUTOCLOSE int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

    return reopen_if_regular(handle);
}

bool nmt_file_read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

/* Reads until the end, or until there is more than `limit`. Leaves errno set on failure. */
static bool read_up_to(int fd, size_t expected, size_t limit, char **contents, size_t *length)
{
    size_t room = 0;
    ssize_t count;

    do {
        if (*length == room) {
            room = MIN(MAX(2 * room, MAX(expected + 1, FIRST_READ_BYTES)), limit + 1);
            char *larger = g_try_realloc(*contents, room);
            if (!larger)
                return false;
            *contents = larger;
        }
        count = read(fd, *contents + *length, room - *length);
        *length += (size_t)MAX(count, 0);
    } while (count > 0 && *length <= limit);
    return count >= 0;
}

char *nmt_file_read(int directory, const char *path, size_t limit, size_t *length, GError **error)
{
    NMT_AUTOCLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    g_autofree char *contents = NULL;
    struct stat status;
    size_t size = 0;

    if (fd < 0 || fstat(fd, &status) != 0) {
        nmt_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    /* A small size may be made up, as those in /proc and /sys are. */
    size_t expected =
        S_ISREG(status.st_mode) && status.st_size > FIRST_READ_BYTES ? (size_t)status.st_size : 0;
    if (expected <= limit && !read_up_to(fd, expected, limit, &contents, &size)) {
        nmt_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (MAX(expected, size) > limit) {
        nmt_fail(error, EFBIG, "%s is larger than the limit of %s", path,
                 nmt_size_label(limit).text);
        return NULL;
    }
    contents[size] = '\0';
    if (length)
        *length = size;
    return g_realloc(g_steal_pointer(&contents), size + 1);
}
