#include "tracer/images.h"

#include <errno.h>
#include <fcntl.h>

#include "base/files.h"

/* Past this the cache starts afresh. Images that are in use live on with their processes. */
#define MAX_CACHED 1024

struct nmt_images {
    GHashTable *by_identity;
};

struct nmt_images *nmt_images_new(void)
{
    struct nmt_images *images = g_new(struct nmt_images, 1);

    images->by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)nmt_image_unref);
    return images;
}

void nmt_images_free(struct nmt_images *images)
{
    g_hash_table_unref(images->by_identity);
    g_free(images);
}

static int keep_if_same(int fd, const struct nmt_vma *mapping)
{
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != mapping->inode))
        nmt_fd_close(&fd);
    return fd;
}

/* By now the mapping may have been split or merged, and map_files wants an exact range. */
static int open_through_process(const struct nmt_proc *proc, const struct nmt_vma *mapping)
{
    NMT_AUTOCLOSE int view = proc ? nmt_proc_open_view(proc) : -1;
    int fd = keep_if_same(nmt_proc_open_mapped_file(view, mapping->start, mapping->end), mapping);
    g_autoptr(GArray) vmas = fd < 0 && view >= 0 ? nmt_maps_read(view, "maps", NULL) : NULL;

    for (guint i = 0; vmas && fd < 0 && i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        /* On some stacked file systems stat gives another inode number than the map does. */
        if (vma->inode == mapping->inode && g_strcmp0(vma->path, mapping->path) == 0)
            fd = nmt_proc_open_mapped_file(view, vma->start, vma->end);
    }
    return fd;
}

struct nmt_image *nmt_images_open(struct nmt_images *images, const struct nmt_proc *proc, int root,
                                  const struct nmt_vma *mapping, GError **error)
{
    NMT_AUTOCLOSE int fd = open_through_process(proc, mapping);
    struct stat status;

    if (fd < 0)
        fd = keep_if_same(nmt_file_open_in_root(root, mapping->path), mapping);
    if (fd < 0)
        fd = keep_if_same(nmt_file_open_regular(AT_FDCWD, mapping->path), mapping);
    if (fd < 0 || fstat(fd, &status) != 0) {
        nmt_fail(error, ENOENT, "it could not be opened, or was replaced before it could");
        return NULL;
    }

    g_autofree char *identity =
        g_strdup_printf("%lx %lx %lx %lx %lx", status.st_dev, status.st_ino, status.st_size,
                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    struct nmt_image *image = g_hash_table_lookup(images->by_identity, identity);
    if (!image) {
        image = nmt_image_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), mapping->path, root, error);
        if (!image)
            return NULL;
        if (g_hash_table_size(images->by_identity) == MAX_CACHED)
            g_hash_table_remove_all(images->by_identity);
        g_hash_table_insert(images->by_identity, g_steal_pointer(&identity), image);
    }
    return nmt_image_ref(image);
}
