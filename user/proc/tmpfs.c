#include "proc/tmpfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"

static void clear_mount(void *mount)
{
    g_free(((struct nmt_tmpfs *)mount)->path);
}

GArray *nmt_tmpfs_mounts(int view)
{
    enum {
        DEVICE = 2,
        MOUNT_POINT = 4
    };
    GArray *mounts = g_array_new(FALSE, FALSE, sizeof(struct nmt_tmpfs));
    g_autofree char *text = nmt_file_read(view, "mountinfo", 64 * NMT_MIB, NULL, NULL);
    char *lines = NULL;

    g_array_set_clear_func(mounts, clear_mount);
    for (const char *line = text ? strtok_r(text, "\n", &lines) : NULL; line;
         line = strtok_r(NULL, "\n", &lines)) {
        g_auto(GStrv) fields =
            strstr(line, " - tmpfs ") ? g_strsplit(line, " ", MOUNT_POINT + 2) : NULL;
        char *minor = NULL;

        if (!fields || g_strv_length(fields) <= MOUNT_POINT)
            continue;
        unsigned major = (unsigned)g_ascii_strtoull(fields[DEVICE], &minor, 10);
        struct nmt_tmpfs mount = {
            makedev(major, (unsigned)g_ascii_strtoull(minor + (*minor == ':'), NULL, 10)),
            g_strcompress(fields[MOUNT_POINT])};
        g_array_append_val(mounts, mount);
    }
    return mounts;
}

dev_t nmt_tmpfs_internal_device(void)
{
    NMT_AUTOCLOSE int fd = memfd_create("nmtrace", MFD_CLOEXEC);
    struct stat status;

    return fd >= 0 && fstat(fd, &status) == 0 ? status.st_dev : 0;
}

bool nmt_tmpfs_stat(int directory, const char *name, int flags, struct stat *status)
{
    struct statx found;

    if (statx(directory, name, flags | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT,
              STATX_TYPE | STATX_INO | STATX_UID | STATX_BLOCKS, &found) != 0)
        return false;
    *status = (struct stat){.st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
                            .st_ino = found.stx_ino,
                            .st_mode = found.stx_mode,
                            .st_uid = found.stx_uid,
                            .st_blocks = (blkcnt_t)found.stx_blocks};
    return true;
}

struct walk {
    int root;
    dev_t device;
    GPtrArray *pending; /* paths of directories */
    unsigned entries;
    nmt_tmpfs_visitor *visit;
    void *data;
};

static DIR *open_directory(const struct walk *walk, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    NMT_AUTOCLOSE int place = (int)syscall(SYS_openat2, walk->root, path, &how, sizeof(how));
    struct stat status;

    /* Another file system may have been mounted over it. */
    if (place < 0 || !nmt_tmpfs_stat(place, "", AT_EMPTY_PATH, &status) ||
        status.st_dev != walk->device)
        return NULL;
    /* Cleaners of old files go by access times. Only root and the owner may spare them. */
    bool spares = geteuid() == 0 || geteuid() == status.st_uid;
    int fd = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC | (spares ? O_NOATIME : 0));
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        nmt_fd_close(&fd);
    return directory;
}

static void list(struct walk *walk, const char *path)
{
    DIR *directory = open_directory(walk, path);

    if (!directory)
        return;
    for (const struct dirent *entry;
         (entry = readdir(directory)) && ++walk->entries <= NMT_MAX_TMPFS_ENTRIES;) {
        g_autofree char *below = g_build_filename(path, entry->d_name, NULL);
        struct stat status;

        if (entry->d_type == DT_DIR && !g_str_equal(entry->d_name, ".") &&
            !g_str_equal(entry->d_name, ".."))
            g_ptr_array_add(walk->pending, g_steal_pointer(&below));
        else if (entry->d_type == DT_REG &&
                 nmt_tmpfs_stat(dirfd(directory), entry->d_name, AT_SYMLINK_NOFOLLOW, &status) &&
                 status.st_dev == walk->device)
            walk->visit(walk->data, below, &status);
    }
    closedir(directory);
}

bool nmt_tmpfs_walk(int view, const GArray *mounts, nmt_tmpfs_visitor *visit, void *data)
{
    NMT_AUTOCLOSE int root = openat(view, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
    struct walk walk = {.root = root, .pending = pending, .visit = visit, .data = data};

    for (guint i = 0; root >= 0 && i < mounts->len; i++) {
        walk.device = g_array_index(mounts, struct nmt_tmpfs, i).device;
        g_ptr_array_add(pending, g_strdup(g_array_index(mounts, struct nmt_tmpfs, i).path));
        while (pending->len && walk.entries <= NMT_MAX_TMPFS_ENTRIES) {
            g_autofree char *path = g_ptr_array_steal_index(pending, pending->len - 1);

            list(&walk, path);
        }
    }
    return root >= 0 && walk.entries <= NMT_MAX_TMPFS_ENTRIES;
}
