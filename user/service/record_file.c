#include "service/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/destination.h"
#include "base/files.h"

static bool is_empty_or_recording(int fd, const char *path, GError **error)
{
    uint8_t header[NMT_RECORDING_HEADER_BYTES];
    ssize_t size = pread(fd, header, sizeof(header), 0);

    if (size <= 0 || nmt_recording_check_header(header, (size_t)size, error))
        return true;
    g_prefix_error(error, "will not write over %s: it ", path);
    return false;
}

static bool may_replace(const char *path, GError **error)
{
    NMT_DESTINATION(older);

    if (!nmt_destination_find(&older, path, error))
        return false;
    NMT_AUTOCLOSE int fd = older.handle >= 0 && S_ISREG(older.status.st_mode)
                               ? nmt_destination_open(&older, O_RDONLY | O_NONBLOCK, 0)
                               : -1;
    return fd < 0 || is_empty_or_recording(fd, path, error);
}

static char *path_of(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

    return g_file_read_link(link, NULL);
}

static bool open_or_create(struct nmt_record_file *file, const char *path, mode_t mode,
                           GError **error)
{
    NMT_DESTINATION(target);
    struct stat status;

    if (!nmt_destination_find(&target, path, error))
        return false;
    /* A hard link has the owner of its original, whoever made it. */
    if (target.is_shared && target.handle >= 0 && S_ISREG(target.status.st_mode) &&
        target.status.st_nlink > 1)
        return nmt_fail(error, EPERM,
                        "will not write %s: it has several names, in a folder that others can "
                        "write",
                        path);
    NMT_AUTOCLOSE int fd = nmt_destination_open(&target, O_RDWR | O_APPEND, mode);
    if (fd < 0 || fstat(fd, &status) != 0)
        return nmt_fail_errno(error, "cannot write %s", path);
    if (isatty(fd))
        return nmt_fail(error, EINVAL, "%s is a terminal, and a recording is binary", path);

    bool is_regular = S_ISREG(status.st_mode);
    /* Rotation renames the file, not a link to it. */
    g_autofree char *real = is_regular && status.st_nlink ? path_of(fd) : NULL;
    g_autofree char *older = g_strconcat(real ? real : path, ".1", NULL);
    if (is_regular && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return nmt_fail(error, EBUSY, "another tracer is recording to %s", path);
    if (is_regular && (!is_empty_or_recording(fd, path, error) || !may_replace(older, error)))
        return false;
    *file = (struct nmt_record_file){g_strdup(real ? real : path), g_steal_fd(&fd),
                                     (uint64_t)status.st_size, is_regular};
    return true;
}

bool nmt_record_file_open(struct nmt_record_file *file, const char *path, GError **error)
{
    return open_or_create(file, path, 0666, error);
}

void nmt_record_file_close(struct nmt_record_file *file)
{
    nmt_fd_close(&file->fd);
    g_clear_pointer(&file->path, g_free);
}

static bool write_all(int fd, const uint8_t *bytes, size_t size)
{
    for (ssize_t written; size; bytes += written, size -= (size_t)written) {
        written = write(fd, bytes, size);
        if (written < 0)
            return false;
    }
    return true;
}

bool nmt_record_file_append(struct nmt_record_file *file, GBytes *frame, bool durable,
                            GError **error)
{
    uint8_t header[NMT_RECORDING_HEADER_BYTES];
    size_t header_size = file->size ? 0 : sizeof(header);

    nmt_recording_header(header);
    if (write_all(file->fd, header, header_size) &&
        write_all(file->fd, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)) &&
        (!durable || !file->is_regular || fdatasync(file->fd) == 0)) {
        file->size += header_size + g_bytes_get_size(frame);
        return true;
    }
    nmt_fail_errno(error, "cannot write %s", file->path);
    if (file->is_regular && ftruncate(file->fd, (off_t)file->size) != 0)
        g_prefix_error(error, "its last frame is torn: ");
    return false;
}

bool nmt_record_file_rotate(struct nmt_record_file *file, GError **error)
{
    g_autofree char *older = g_strconcat(file->path, ".1", NULL);
    struct nmt_record_file fresh = {.fd = -1};
    NMT_DESTINATION(current);
    struct stat status;

    if (!may_replace(older, error) || !nmt_destination_find(&current, file->path, error))
        return false;
    if (fstat(file->fd, &status) != 0)
        return nmt_fail_errno(error, "cannot write %s", file->path);
    /* If someone has moved the recording away, what has its name now is not ours to rename. */
    g_autofree char *older_name = g_strconcat(current.name, ".1", NULL);
    if (current.handle >= 0 && nmt_is_same_inode(&current.status, &status) &&
        renameat(current.directory, current.name, current.directory, older_name) != 0)
        return nmt_fail_errno(error, "cannot rename %s to %s", file->path, older);
    if (!open_or_create(&fresh, file->path, status.st_mode & ACCESSPERMS, error))
        return false;
    fchmod(fresh.fd, status.st_mode & ACCESSPERMS);
    nmt_record_file_close(file);
    *file = fresh;
    return true;
}
