#include "source/corefile/handle.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "core/runtimes.h"
#include "heap/allocators.h"
#include "proc/spare.h"
#include "source/corefile/core_file.h"
#include "source/debugfiles/index.h"

#define MAX_IMAGES 10000
#define MAX_MEMBERS 4096

struct core_handle {
    struct nmt_handle handle;
    struct nmt_core_file *core;
    GHashTable *images; /* by path; NULL for a file that is missing, or is another by now */
    GPtrArray *members; /* images of those that were mapped from inside zip archives */
    struct nmt_debug_index *debug_files;
    GArray *stacks;
    struct nmt_census_view view;
};

struct core_target {
    struct nmt_census_target target;
    const struct core_handle *handle;
};

static const struct core_handle *own(const struct nmt_handle *handle)
{
    return (const struct core_handle *)handle;
}

/* A core has the first page of each binary, and so its build id. */
static bool is_same_file(struct nmt_core_file *core, const struct nmt_vma *mapping, int fd)
{
    uint8_t then[NMT_PAGE_SIZE];
    uint8_t now[NMT_PAGE_SIZE] = {0};

    return mapping->offset || mapping->prot & PROT_WRITE ||
           !nmt_core_file_read(core, mapping->start, then, sizeof(then)) ||
           (pread(fd, now, sizeof(now), 0) > 0 && memcmp(then, now, sizeof(now)) == 0);
}

/* Takes over `fd`. `member` may be NULL. */
static struct nmt_image *load(const struct core_handle *handle, int fd, const char *path,
                              const struct nmt_zip_member *member)
{
    struct nmt_image_options options = nmt_debug_index_options(handle->debug_files);

    options.member = member;
    struct nmt_image *image = nmt_image_open_with(fd, path, -1, &options, NULL);
    if (image)
        nmt_runtimes_prepare(image);
    return image;
}

static void open_file(const struct core_handle *handle, const struct nmt_vma *mapping)
{
    NMT_AUTOCLOSE int fd = nmt_file_open_regular(AT_FDCWD, mapping->path);
    struct nmt_image *image = fd >= 0 && is_same_file(handle->core, mapping, fd)
                                  ? load(handle, g_steal_fd(&fd), mapping->path, NULL)
                                  : NULL;

    g_hash_table_insert(handle->images, mapping->path, image);
}

static struct nmt_image *image_of(const struct core_handle *handle, const struct nmt_vma *mapping)
{
    for (guint i = 0; i < handle->members->len; i++) {
        struct nmt_image *image = handle->members->pdata[i];

        if (nmt_image_is_mapped_by(image, mapping) &&
            g_str_has_prefix(image->path, mapping->path) &&
            image->path[strlen(mapping->path)] == '!')
            return image;
    }
    return g_hash_table_lookup(handle->images, mapping->path);
}

/* A library's first mapping begins with its ELF header. Only then is the archive's list read. */
static void open_member(const struct core_handle *handle, const struct nmt_vma *mapping)
{
    NMT_AUTOCLOSE int fd = nmt_file_open_regular(AT_FDCWD, mapping->path);
    struct nmt_zip_member member;
    char magic[SELFMAG];

    if (!nmt_file_read_at(fd, mapping->offset, magic, sizeof(magic)) ||
        memcmp(magic, ELFMAG, sizeof(magic)) != 0 ||
        !nmt_zip_find(fd, mapping->offset, &member, NULL))
        return;
    struct nmt_image *image = load(handle, g_steal_fd(&fd), mapping->path, &member);
    if (image)
        g_ptr_array_add(handle->members, image);
    g_free(member.name);
}

/* The access of a mapping that the core leaves out follows from the file. */
static void open_files(const struct core_handle *handle)
{
    for (guint i = 0; i < handle->core->vmas->len; i++) {
        struct nmt_vma *vma = &g_array_index(handle->core->vmas, struct nmt_vma, i);

        if (!nmt_vma_is_file(vma))
            continue;
        if (!g_hash_table_contains(handle->images, vma->path) &&
            g_hash_table_size(handle->images) < MAX_IMAGES)
            open_file(handle, vma);
        const struct nmt_image *image = image_of(handle, vma);
        if (vma->offset && (!image || !nmt_elf_file_holds(image->file, vma->offset)) &&
            handle->members->len < MAX_MEMBERS) {
            open_member(handle, vma);
            image = image_of(handle, vma);
        }
        for (guint k = 0; image && !vma->prot && k < image->file->segments->len; k++) {
            const GElf_Phdr *segment = &g_array_index(image->file->segments, GElf_Phdr, k);

            if (nmt_page_floor(segment->p_offset) == vma->offset && !(segment->p_flags & PF_W))
                vma->prot = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
        }
    }
}

/* The C library puts a thread's record at the top of its stack. */
static GArray *find_stacks(const struct nmt_core_file *core)
{
    GArray *stacks = nmt_spans_new();

    for (guint i = 0; i < core->threads->len; i++) {
        const struct nmt_thread_state *thread =
            &g_array_index(core->threads, struct nmt_thread_state, i);
        const struct nmt_vma *vma = nmt_ranges_find(core->vmas, thread->stack_pointer);
        const struct nmt_vma *below = vma ? nmt_ranges_find(core->vmas, vma->start - 1) : NULL;

        if (vma && !vma->path && (!below || !(below->prot & PROT_WRITE)) &&
            thread->thread_pointer - thread->stack_pointer < vma->end - thread->stack_pointer)
            g_array_append_vals(stacks, &(struct nmt_span){.start = vma->start, .end = vma->end},
                                1);
    }
    g_array_sort(stacks, nmt_compare_words);
    for (guint i = stacks->len; i-- > 1;)
        if (g_array_index(stacks, struct nmt_span, i).start ==
            g_array_index(stacks, struct nmt_span, i - 1).start)
            g_array_remove_index(stacks, i);
    return stacks;
}

static void read_names(const struct nmt_handle *handle, char **comm, char **cmdline)
{
    *comm = g_strdup(own(handle)->core->comm ? own(handle)->core->comm : "");
    *cmdline = g_strdup(own(handle)->core->cmdline ? own(handle)->core->cmdline : "");
}

static struct nmt_reading *take_reading(const struct nmt_handle *handle, unsigned parts,
                                        G_GNUC_UNUSED GError **error)
{
    const struct nmt_core_file *core = own(handle)->core;
    struct nmt_reading *reading = g_new(struct nmt_reading, 1);

    *reading = (struct nmt_reading){.started = nmt_clock_now(),
                                    .vmas = g_array_ref(core->vmas),
                                    .resident = g_array_ref(core->stored),
                                    .stacks = g_array_ref(own(handle)->stacks),
                                    .threads = core->threads->len,
                                    .memory = &own(handle)->view.memory};
    read_names(handle, &reading->comm, &reading->cmdline);
    if (parts & NMT_READ_HEAP)
        reading->heaps = nmt_allocators_read_heaps(&own(handle)->view.memory, NULL,
                                                   parts & NMT_READ_BLOCK_COUNTS);
    reading->finished = nmt_clock_now();
    return reading;
}

static struct nmt_image *open_image(const struct nmt_handle *handle, const struct nmt_vma *mapping,
                                    GError **error)
{
    struct nmt_image *image = image_of(own(handle), mapping);

    if (!image)
        nmt_fail(error, ENOENT, "the file is missing, or is not the one that was mapped");
    return image ? nmt_image_ref(image) : NULL;
}

static const struct nmt_census_view *look(struct nmt_census_target *target,
                                          G_GNUC_UNUSED GError **error)
{
    return &((struct core_target *)target)->handle->view;
}

static struct nmt_image *open_for_census(struct nmt_census_target *target,
                                         const struct nmt_vma *mapping)
{
    return open_image(&((struct core_target *)target)->handle->handle, mapping, NULL);
}

static bool has_run(G_GNUC_UNUSED struct nmt_census_target *target)
{
    return false;
}

static struct nmt_census *take_census(const struct nmt_handle *handle,
                                      const struct nmt_census_options *options, GError **error)
{
    struct core_target target = {{look, open_for_census, has_run, nmt_spare_memory()}, own(handle)};

    return nmt_census_take(&target.target, options, error);
}

static bool has_exited(G_GNUC_UNUSED const struct nmt_handle *handle)
{
    return false;
}

static uint64_t resident(const struct nmt_handle *handle)
{
    return nmt_spans_measure(own(handle)->core->stored, 0, UINT64_MAX);
}

static int open_memory(G_GNUC_UNUSED const struct nmt_handle *handle)
{
    return -1;
}

static void clear(struct nmt_handle *handle)
{
    g_array_unref(own(handle)->stacks);
    g_hash_table_unref(own(handle)->images);
    g_ptr_array_unref(own(handle)->members);
    nmt_debug_index_free(own(handle)->debug_files);
    nmt_core_file_free(own(handle)->core);
}

static void add_warnings(const struct core_handle *handle, GPtrArray *warnings)
{
    const struct nmt_core_file *core = handle->core;
    uint64_t missing = nmt_spans_measure(core->missing, 0, UINT64_MAX);
    unsigned absent = 0;

    for (guint i = 1; i < core->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(core->vmas, struct nmt_vma, i);

        absent += vma->prot & PROT_WRITE && nmt_vma_is_file(vma) &&
                  g_strcmp0(vma[-1].path, vma->path) == 0 && !image_of(handle, vma);
    }
    g_ptr_array_add(warnings, g_strdup("this is a core file, so resident figures are estimates: "
                                       "they count the pages in it that are not all zeros"));
    if (missing)
        g_ptr_array_add(warnings,
                        g_strdup_printf("the core file is truncated: %s of memory is missing",
                                        nmt_size_label(missing).text));
    if (!core->has_files)
        g_ptr_array_add(warnings, g_strdup("the core file lacks its list of mapped files, without "
                                           "which most heaps cannot be found"));
    if (handle->members->len)
        g_ptr_array_add(warnings,
                        g_strdup("a core file has no build id of a library in a zip "
                                 "archive, so its names are right only if that is unchanged"));
    if (absent)
        g_ptr_array_add(warnings,
                        g_strdup_printf("%u of its binaries are missing here, or have changed, so "
                                        "their classes and variables have no names",
                                        absent));
}

struct nmt_handle *nmt_core_handle_open(const char *path, const char *const *debug_directories,
                                        GPtrArray *warnings, int64_t *written, GError **error)
{
    static const struct nmt_handle_type type = {.read = take_reading,
                                                .read_names = read_names,
                                                .open_image = open_image,
                                                .has_exited = has_exited,
                                                .resident = resident,
                                                .open_memory = open_memory,
                                                .clear = clear,
                                                .take_census = take_census};
    struct nmt_core_file *core = nmt_core_file_open(path, error);
    if (!core)
        return NULL;

    struct core_handle *handle = g_atomic_rc_box_new(struct core_handle);
    *handle = (struct core_handle){
        .handle = {&type, core->pid, false},
        .core = core,
        .images =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)nmt_image_unref),
        .members = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_image_unref),
        .debug_files = nmt_debug_index_new(debug_directories),
        .stacks = find_stacks(core)};
    handle->view = (struct nmt_census_view){
        {nmt_core_file_read, core, core->vmas, core->stored, core->missing},
        handle->stacks,
        core->threads,
        {0}};
    open_files(handle);
    add_warnings(handle, warnings);
    *written = core->file->status.st_mtim.tv_sec * G_USEC_PER_SEC +
               core->file->status.st_mtim.tv_nsec / 1000;
    return &handle->handle;
}
