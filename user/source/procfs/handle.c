#include "source/procfs/handle.h"

#include <errno.h>
#include <fcntl.h>

#include "base/files.h"
#include "proc/filter.h"
#include "proc/perf_file.h"
#include "source/procfs/census.h"
#include "source/procfs/reading.h"

struct procfs_handle {
    struct nmt_handle handle;
    struct nmt_images *images;
    struct nmt_proc *proc;
    int root; /* kept, so that its files can be found after its death */
    bool has_plan;
    struct nmt_plan_options plan;
};

static const struct procfs_handle *own(const struct nmt_handle *handle)
{
    return (const struct procfs_handle *)handle;
}

struct nmt_proc *nmt_procfs_handle_proc(const struct nmt_handle *handle)
{
    return own(handle)->proc;
}

static int open_in_view(const struct nmt_proc *proc, const char *name, int flags)
{
    NMT_AUTOCLOSE int view = proc ? nmt_proc_open_view(proc) : -1;

    return openat(view, name, flags | O_CLOEXEC);
}

static struct nmt_reading *take_reading(const struct nmt_handle *handle, unsigned parts,
                                        GError **error)
{
    if (handle->was_too_late) {
        nmt_fail(error, ESRCH, "it has exited");
        return NULL;
    }
    if (parts & NMT_READ_ONLY_MAPS) {
        struct nmt_reading *maps = nmt_reading_take(own(handle)->proc, parts, NULL);

        if (maps || !nmt_images_make_room(own(handle)->images, error))
            return maps;
    }
    return nmt_reading_take(own(handle)->proc, parts, error);
}

static void read_names(const struct nmt_handle *handle, char **comm, char **cmdline)
{
    *comm = handle->was_too_late ? g_strdup("") : nmt_proc_comm(own(handle)->proc);
    *cmdline = handle->was_too_late ? g_strdup("") : nmt_proc_cmdline(own(handle)->proc);
}

static struct nmt_image *open_image(const struct nmt_handle *handle, const struct nmt_vma *mapping,
                                    GError **error)
{
    struct nmt_image *image =
        nmt_images_open(own(handle)->images, own(handle)->proc, own(handle)->root, mapping, error);

    /* Planning holds the image's lock, which unwinding would have to wait for later. */
    if (image && own(handle)->has_plan)
        nmt_plan_of(image, &own(handle)->plan);
    return image;
}

static bool has_exited(const struct nmt_handle *handle)
{
    return handle->was_too_late || nmt_proc_has_exited(own(handle)->proc);
}

static bool fails_filter(const struct nmt_handle *handle, const struct nmt_filter *filter)
{
    return !handle->was_too_late && !nmt_filter_matches(filter, own(handle)->proc->directory) &&
           !has_exited(handle);
}

static uint64_t resident(const struct nmt_handle *handle)
{
    return handle->was_too_late ? 0 : nmt_proc_resident(own(handle)->proc);
}

static int open_memory(const struct nmt_handle *handle)
{
    return open_in_view(own(handle)->proc, "mem", O_RDONLY);
}

static struct nmt_census *take_census(const struct nmt_handle *handle,
                                      const struct nmt_census_options *options, GError **error)
{
    if (!has_exited(handle))
        return nmt_procfs_take_census(handle, own(handle)->proc, options, error);
    nmt_fail(error, ESRCH, "it has exited");
    return NULL;
}

static int open_perf_map(const struct nmt_handle *handle, uint64_t since, GError **error)
{
    return nmt_perf_file_open(own(handle)->proc, own(handle)->root, since, error);
}

static void clear(struct nmt_handle *handle)
{
    struct procfs_handle *procfs = (struct procfs_handle *)handle;

    nmt_fd_close(&procfs->root);
    nmt_proc_unref(procfs->proc);
    nmt_images_unref(procfs->images);
}

struct nmt_handle *nmt_procfs_handle_new(struct nmt_images *images, pid_t pid,
                                         struct nmt_proc *proc, const struct nmt_plan_options *plan)
{
    static const struct nmt_handle_type type = {.read = take_reading,
                                                .read_names = read_names,
                                                .open_image = open_image,
                                                .fails_filter = fails_filter,
                                                .has_exited = has_exited,
                                                .resident = resident,
                                                .open_memory = open_memory,
                                                .clear = clear,
                                                .take_census = take_census,
                                                .open_perf_map = open_perf_map};
    struct procfs_handle *procfs = g_atomic_rc_box_new(struct procfs_handle);

    *procfs = (struct procfs_handle){.handle = {&type, pid, !proc},
                                     .images = nmt_images_ref(images),
                                     .proc = proc ? nmt_proc_ref(proc) : NULL,
                                     .root = open_in_view(proc, "root", O_PATH | O_DIRECTORY),
                                     .has_plan = plan,
                                     .plan = plan ? *plan : (struct nmt_plan_options){0}};
    return &procfs->handle;
}
