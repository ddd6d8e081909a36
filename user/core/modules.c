#include "core/modules.h"

#include <errno.h>
#include <sys/mman.h>

#include "core/moved_text.h"
#include "core/runtimes.h"

#define MAX_NAMED_UNREAD 5

static const char *module_path(const struct nmt_vma *mapping)
{
    return mapping->path && (nmt_vma_is_file(mapping) || g_str_equal(mapping->path, "[vdso]") ||
                             g_str_equal(mapping->path, "[vsyscall]"))
               ? mapping->path
               : NMT_GENERATED_CODE;
}

/* One shortage hits many modules, whose warnings would crowd out all others. */
void nmt_modules_note_unread(struct nmt_process *process, const char *what, const GError *shortage)
{
    process->inexact = true;
    nmt_process_warn(process,
                     "%s could not be opened: %s. Frames there stay addresses, and no allocator "
                     "there is traced",
                     ++process->unread_modules <= MAX_NAMED_UNREAD ? what : "further modules",
                     shortage->message);
}

static struct nmt_image *image_of(struct nmt_process *process, const struct nmt_vma *mapping,
                                  const GArray *files, uint64_t *bias)
{
    g_autoptr(GError) error = NULL;
    struct nmt_image *image = nmt_mapped_files_image(files, mapping, &error);

    if (!image && error->code == EMFILE) {
        nmt_modules_note_unread(process, mapping->path, error);
        return NULL;
    }
    if (image &&
        !nmt_elf_file_bias(image->file, mapping->start, mapping->end, mapping->offset, bias)) {
        nmt_fail(&error, EINVAL, "its program headers do not describe the code that is mapped");
        image = NULL;
    }
    process->inexact |= error && error->code == ETIMEDOUT;
    /* A compiler at run time maps its output from memory files, which are no binaries. */
    if (error && !mapping->shared)
        nmt_process_warn(process,
                         "%s: %s, so its frames stay addresses and no allocator in it is traced",
                         mapping->path, error->message);
    else if (image && !image->is_whole)
        nmt_process_warn(process,
                         "%s is truncated or has no section headers, so names and unwinding in it "
                         "may be missing",
                         image->file->member ? image->path : mapping->path);
    return image;
}

static void note_image(struct nmt_process *process, const struct nmt_module *module)
{
    g_ptr_array_add(process->new_images, nmt_image_ref(module->image));
    nmt_runtimes_detect(process, module);
}

/* A loader may round the mapping up to a huge page; what is beyond the module's code has no name.
 */
static void add_copy(struct nmt_process *process, const struct nmt_vma *mapping,
                     const struct nmt_module *module)
{
    struct nmt_span text = nmt_moved_text_span(module, mapping);

    if (text.start > mapping->start || text.end < mapping->end)
        nmt_code_map_set(
            process->code, mapping->start, mapping->end,
            nmt_frames_module(process->resolver->frames, NULL, module_path(mapping), 0));
    nmt_code_map_set_copy(process->code, text.start, text.end, module);
    note_image(process, module);
}

static const struct nmt_module *add_known_copy(struct nmt_process *process,
                                               const struct nmt_vma *mapping)
{
    const struct nmt_module *module =
        nmt_moved_text_can_be_in(mapping) ? nmt_moved_text_recall(process, mapping) : NULL;

    if (module)
        add_copy(process, mapping, module);
    return module;
}

bool nmt_modules_add_if_copy(struct nmt_process *process, const struct nmt_vma *mapping)
{
    return add_known_copy(process, mapping);
}

bool nmt_modules_is_copy(const struct nmt_process *process, uint64_t address)
{
    const struct nmt_code_range *range = nmt_ranges_find(process->code, address);

    return range && range->is_copy;
}

const struct nmt_module *nmt_modules_add(struct nmt_process *process, const struct nmt_vma *mapping,
                                         const GArray *files)
{
    const struct nmt_module *original = add_known_copy(process, mapping);
    if (original)
        return original;

    bool is_file = nmt_vma_is_file(mapping);
    uint64_t bias = is_file ? mapping->start - mapping->offset : 0;
    struct nmt_image *image = is_file ? image_of(process, mapping, files, &bias) : NULL;
    const struct nmt_module *module =
        nmt_frames_module(process->resolver->frames, image, module_path(mapping), bias);

    nmt_frames_note_mapping(process->resolver->frames, module, mapping->start, mapping->end);
    nmt_code_map_set(process->code, mapping->start, mapping->end, module);
    if (image && !module->is_excerpt)
        note_image(process, module);
    if (is_file)
        nmt_resolver_code_changed(process->resolver);
    return module;
}

void nmt_modules_remove(struct nmt_process *process, uint64_t start, uint64_t end)
{
    const struct nmt_code_range *ranges = (const void *)process->code->data;
    guint first = nmt_ranges_search(process->code, start);

    if (first == process->code->len || ranges[first].start >= end)
        return;
    bool was_file = *ranges[first].module->path == '/';
    nmt_code_map_set(process->code, start, end, NULL);
    if (was_file)
        nmt_resolver_code_changed(process->resolver);
}

static bool is_known_at(const struct nmt_process *process, const struct nmt_vma *mapping,
                        uint64_t address)
{
    const struct nmt_code_range *range = nmt_ranges_find(process->code, address);
    if (!range)
        return false;

    const struct nmt_module *module = range->module;
    if (range->is_copy)
        return nmt_moved_text_can_be_in(mapping);
    if (module->image && !nmt_image_is_mapped_by(module->image, mapping))
        return false;
    return (module->image && module->image->file->status.st_ino == mapping->inode) ||
           g_str_equal(module->mapped_path, module_path(mapping));
}

static bool is_missing(const struct nmt_process *process, const struct nmt_vma *mapping)
{
    return mapping->prot & PROT_EXEC && g_strcmp0(mapping->path, "[uprobes]") != 0 &&
           !(is_known_at(process, mapping, mapping->start) &&
             is_known_at(process, mapping, mapping->end - 1));
}

static bool may_be_moved_text(const struct nmt_process *process, const struct nmt_vma *mapping)
{
    return nmt_moved_text_can_be_in(mapping) && is_missing(process, mapping);
}

void nmt_modules_list_missing(const struct nmt_process *process, const GArray *vmas, GArray *files)
{
    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (nmt_vma_is_file(vma) && is_missing(process, vma))
            nmt_mapped_files_add(files, vma);
        if (!process->sought_moved_text && may_be_moved_text(process, vma))
            nmt_moved_text_list_neighbours(vmas, i, files);
    }
}

static void seek_moved_text(struct nmt_process *process, const GArray *vmas, const GArray *files)
{
    process->sought_moved_text = true;
    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);
        const struct nmt_module *module =
            may_be_moved_text(process, vma) ? nmt_moved_text_infer(process, vmas, i, files) : NULL;

        if (module)
            add_copy(process, vma, module);
    }
}

void nmt_modules_add_if_missing(struct nmt_process *process, const GArray *vmas, guint index,
                                const GArray *files)
{
    const struct nmt_vma *mapping = &g_array_index(vmas, struct nmt_vma, index);

    if (!process->sought_moved_text && may_be_moved_text(process, mapping))
        seek_moved_text(process, vmas, files);
    if (is_missing(process, mapping))
        nmt_modules_add(process, mapping, files);
}

void nmt_modules_add_missing(struct nmt_process *process, const GArray *vmas, const GArray *files)
{
    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        /* A reading that is under way may be older than this list, and must not undo it. */
        if (process->changed && vma->prot & PROT_EXEC &&
            !nmt_code_map_at(process->code, vma->start))
            nmt_spans_add(process->changed, vma->start, vma->end);
        nmt_modules_add_if_missing(process, vmas, i, files);
    }
}
