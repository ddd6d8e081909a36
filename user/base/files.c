#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"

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

char *nmt_file_read(int directory, const char *path, size_t limit, size_t *length, GError **error)
{
    NMT_AUTOCLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) contents = g_string_new(NULL);
    char buffer[16384];
    ssize_t count = -1;

    while (fd >= 0 && contents->len <= limit && (count = read(fd, buffer, sizeof(buffer))) > 0)
        g_string_append_len(contents, buffer, count);
    if (count < 0) {
        nmt_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (contents->len > limit) {
        nmt_fail(error, EFBIG, "%s is larger than the limit of %s", path,
                 nmt_size_label(limit).text);
        return NULL;
    }
    if (length)
        *length = contents->len;
    return g_string_free(g_steal_pointer(&contents), FALSE);
}
