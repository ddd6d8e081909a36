#include "source/procfs/images.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "base/files.h"
#include "core/runtimes.h"
#include "source/debugfiles/index.h"

#define FEW_RECENT 16
#define MANY_RECENT 256
/* For the image's debug files, and for reading /proc and writing the report afterwards. */
#define SPARE_DESCRIPTORS 10

/* The index has its own reference count, since images can outlive the cache. */
struct index {
    GMutex lock;
    GHashTable *by_identity; /* every image that anyone holds */
};

struct nmt_images {
    struct index *index;
    struct nmt_debug_index *debug_files;
    GMutex lock;   /* guards the rest */
    GQueue recent; /* holds those that were last asked for, the latest first */
    guint most_recent;
};

/* Attached to its image, so that the image leaves the index as it is freed. */
struct entry {
    struct index *index;
    char *identity;
    struct nmt_image *image;
};

struct nmt_images *nmt_images_new(const char *const *debug_directories)
{
    struct nmt_images *images = g_atomic_rc_box_new0(struct nmt_images);

    images->index = g_atomic_rc_box_new0(struct index);
    images->index->by_identity = g_hash_table_new(g_str_hash, g_str_equal);
    images->debug_files = nmt_debug_index_new(debug_directories);
    images->most_recent = FEW_RECENT;
    g_mutex_init(&images->index->lock);
    g_mutex_init(&images->lock);
    return images;
}

struct nmt_images *nmt_images_ref(struct nmt_images *images)
{
    return g_atomic_rc_box_acquire(images);
}

void nmt_images_expect_many(struct nmt_images *images)
{
    images->most_recent = MANY_RECENT;
}

static void drop_recent(struct nmt_images *images)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&images->lock);

    g_queue_clear_full(&images->recent, (GDestroyNotify)nmt_image_unref);
}

static void clear_index(void *data)
{
    struct index *index = data;

    g_hash_table_unref(index->by_identity);
    g_mutex_clear(&index->lock);
}

static void clear_images(void *data)
{
    struct nmt_images *images = data;

    drop_recent(images);
    g_atomic_rc_box_release_full(images->index, clear_index);
    nmt_debug_index_free(images->debug_files);
    g_mutex_clear(&images->lock);
}

void nmt_images_unref(struct nmt_images *images)
{
    g_atomic_rc_box_release_full(images, clear_images);
}

static void remove_entry(void *data)
{
    struct entry *entry = data;

    g_mutex_lock(&entry->index->lock);
    if (g_hash_table_lookup(entry->index->by_identity, entry->identity) == entry->image)
        g_hash_table_remove(entry->index->by_identity, entry->identity);
    g_mutex_unlock(&entry->index->lock);
    g_atomic_rc_box_release_full(entry->index, clear_index);
    g_free(entry->identity);
    g_free(entry);
}

/* A new reference to the image of that identity. If there is none, it is `fresh`, which may be
 * NULL. */
static struct nmt_image *find_or_add(struct index *index, const char *identity,
                                     struct nmt_image *fresh)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&index->lock);
    struct nmt_image *known = g_hash_table_lookup(index->by_identity, identity);

    if (known && nmt_image_try_ref(known))
        return known;
    if (!fresh)
        return NULL;
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){g_atomic_rc_box_acquire(index), g_strdup(identity), fresh};
    g_hash_table_replace(index->by_identity, entry->identity, fresh);
    g_datalist_set_data_full(&fresh->attached, "images entry", entry, remove_entry);
    return nmt_image_ref(fresh);
}

/* Nobody can load a deleted file anew, and its descriptor keeps its disk space in use. */
static void drop_deleted(struct nmt_images *images)
{
    struct stat status;

    for (GList *next, *link = images->recent.head; link; link = next) {
        struct nmt_image *image = link->data;

        next = link->next;
        if (fstat(image->file->fd, &status) == 0 && !status.st_nlink) {
            g_queue_delete_link(&images->recent, link);
            nmt_image_unref(image);
        }
    }
}

static void note_recent(struct nmt_images *images, struct nmt_image *image)
{
    if (!g_queue_remove(&images->recent, image))
        nmt_image_ref(image);
    g_queue_push_head(&images->recent, image);
    if (images->recent.length > images->most_recent)
        nmt_image_unref(g_queue_pop_tail(&images->recent));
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

/* Asked beforehand, since a debug file that cannot be opened looks like one that is absent. */
static bool has_spare_descriptors(GError **error)
{
    int spare[SPARE_DESCRIPTORS];
    unsigned count = 0;
    struct rlimit limit = {0};

    while (count < SPARE_DESCRIPTORS && (spare[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    for (unsigned i = 0; i < count; i++)
        nmt_fd_close(&spare[i]);
    if (count == SPARE_DESCRIPTORS)
        return true;
    if (errno != EMFILE)
        return nmt_fail(error, EMFILE, "%s", g_strerror(errno));
    getrlimit(RLIMIT_NOFILE, &limit);
    return nmt_fail(error, EMFILE, "nmtrace has too many open files (ulimit -n is %lu)",
                    limit.rlim_cur);
}

bool nmt_images_make_room(struct nmt_images *images, GError **error)
{
    if (has_spare_descriptors(NULL))
        return true;
    drop_recent(images);
    return has_spare_descriptors(error);
}

/* A file that is mapped, and has been opened. */
struct request {
    int fd;
    struct stat status;
    const struct nmt_vma *mapping;
    int root;
    const GError *shortage; /* of descriptors, or NULL */
};

/* Two threads may load one file at once, and then both get the image that was ready first. */
static struct nmt_image *load(struct nmt_images *images, const struct request *request,
                              const struct nmt_zip_member *member, const char *identity,
                              GError **error)
{
    struct nmt_image_options options = nmt_debug_index_options(images->debug_files);

    options.member = member;
    struct nmt_image *fresh =
        nmt_image_open_with(fcntl(request->fd, F_DUPFD_CLOEXEC, 0), request->mapping->path,
                            request->root, &options, error);
    if (!fresh)
        return NULL;

    nmt_runtimes_prepare(fresh);
    nmt_image_load_unwind_rules(fresh);
    struct nmt_image *image = find_or_add(images->index, identity, fresh);
    nmt_image_unref(fresh);
    return image;
}

/* `member` is NULL for the file itself. */
static struct nmt_image *find_or_load(struct nmt_images *images, const struct request *request,
                                      const struct nmt_zip_member *member, GError **error)
{
    g_autofree char *file = nmt_image_identity(&request->status);
    g_autofree char *identity = g_strdup_printf("%s %" PRIx64, file, member ? member->start : 0);
    struct nmt_image *image = find_or_add(images->index, identity, NULL);
    bool is_new = !image;

    if (is_new && request->shortage)
        g_propagate_error(error, g_error_copy(request->shortage));
    else if (is_new)
        image = load(images, request, member, identity, error);
    if (!image)
        return NULL;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&images->lock);
    if (is_new)
        drop_deleted(images);
    note_recent(images, image);
    return image;
}

/* A zip archive may follow a launcher, which is an ELF file too. */
static struct nmt_image *open_file_or_member(struct nmt_images *images,
                                             const struct request *request, GError **error)
{
    g_autoptr(GError) as_file = NULL;
    g_autoptr(GError) as_archive = NULL;
    struct nmt_image *image = find_or_load(images, request, NULL, &as_file);
    struct nmt_zip_member member;

    if (image && nmt_elf_file_holds(image->file, request->mapping->offset))
        return image;
    if (nmt_zip_find(request->fd, request->mapping->offset, &member, &as_archive)) {
        nmt_image_unref(image);
        image = find_or_load(images, request, &member, error);
        g_prefix_error(error, "its member %s: ", member.name);
        g_free(member.name);
    } else if (!image) {
        g_propagate_error(error, g_error_copy(as_archive->code == ENOEXEC ? as_file : as_archive));
    }
    return image;
}

struct nmt_image *nmt_images_open(struct nmt_images *images, const struct nmt_proc *proc, int root,
                                  const struct nmt_vma *mapping, GError **error)
{
    g_autoptr(GError) shortage = NULL;
    bool has_room = nmt_images_make_room(images, &shortage);
    NMT_AUTOCLOSE int fd = open_through_process(proc, mapping);

    if (fd < 0)
        fd = keep_if_same(nmt_file_open_in_root(root, mapping->path), mapping);
    if (fd < 0)
        fd = keep_if_same(nmt_file_open_regular(AT_FDCWD, mapping->path), mapping);

    struct request request = {.fd = fd, .mapping = mapping, .root = root, .shortage = shortage};
    if (fd >= 0 && fstat(fd, &request.status) == 0)
        return open_file_or_member(images, &request, error);
    if (has_room)
        nmt_fail(error, ENOENT, "it could not be opened, or was replaced before it could");
    else
        g_propagate_error(error, g_steal_pointer(&shortage));
    return NULL;
}
