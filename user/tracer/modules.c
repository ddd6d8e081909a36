#include "tracer/modules.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/files.h"
#include "tracer/jvm.h"

#define GENERATED_CODE "[generated code]"
/* A hostile file could otherwise claim the whole address space as its own. */
#define MAX_EXTENT (64 * NMT_GIB)

static const char *module_path(const struct nmt_vma *mapping)
{
    return mapping->path && (nmt_vma_is_file(mapping) || g_str_equal(mapping->path, "[vdso]"))
               ? mapping->path
               : GENERATED_CODE;
}

static struct nmt_image *open_image(struct nmt_process *process, const struct nmt_vma *mapping,
                                    uint64_t *bias)
{
    g_autoptr(GError) error = NULL;
    struct nmt_image *image =
        nmt_images_open(process->context->images, process->proc, process->root, mapping, &error);

    if (image &&
        !nmt_elf_file_bias(image->file, mapping->start, mapping->end, mapping->offset, bias)) {
        nmt_fail(&error, EINVAL, "its program headers do not describe the code that is mapped");
        g_clear_pointer(&image, nmt_image_unref);
    }
    /* A compiler at run time maps its output from memory files, which are no binaries. */
    if (!image && !mapping->shared)
        nmt_process_warn(process,
                         "%s: %s, so its frames stay addresses and no allocator in it is traced",
                         mapping->path, error->message);
    else if (image && !nmt_elf_file_is_whole(image->file))
        nmt_process_warn(process,
                         "%s is truncated or has no section headers, so names and unwinding in it "
                         "may be missing",
                         mapping->path);
    return image;
}

const struct nmt_module *nmt_modules_add(struct nmt_process *process, const struct nmt_vma *mapping)
{
    bool is_file = nmt_vma_is_file(mapping);
    uint64_t bias = is_file ? mapping->start - mapping->offset : 0;
    struct nmt_image *image = is_file ? open_image(process, mapping, &bias) : NULL;
    const struct nmt_module *module =
        nmt_frames_module(process->resolver->frames, image, module_path(mapping), bias);

    nmt_code_map_set(process->code, mapping->start, mapping->end, module);
    if (image) {
        g_ptr_array_add(process->new_images, image);
        nmt_jvm_recognise(process, module);
    }
    return module;
}

void nmt_modules_add_if_missing(struct nmt_process *process, const struct nmt_vma *mapping)
{
    const struct nmt_module *first = nmt_code_map_at(process->code, mapping->start);
    const struct nmt_module *last = nmt_code_map_at(process->code, mapping->end - 1);
    bool same_file =
        first && first->image ? first->image->file->status.st_ino == mapping->inode : false;

    if (mapping->prot & PROT_EXEC && g_strcmp0(mapping->path, "[uprobes]") != 0 &&
        !(first && first == last && (same_file || g_str_equal(first->path, module_path(mapping)))))
        nmt_modules_add(process, mapping);
}

void nmt_modules_rescan(struct nmt_process *process)
{
    NMT_AUTOCLOSE int view = process->proc ? nmt_proc_open_view(process->proc) : -1;
    g_autoptr(GArray) vmas = nmt_maps_read(view, "maps", NULL);

    for (guint i = 0; vmas && i < vmas->len; i++)
        nmt_modules_add_if_missing(process, &g_array_index(vmas, struct nmt_vma, i));
}

struct nmt_span nmt_module_extent(const struct nmt_module *module)
{
    const GArray *segments = module->image ? module->image->file->segments : NULL;
    if (!segments || !segments->len)
        return (struct nmt_span){0};

    const GElf_Phdr *last = &g_array_index(segments, GElf_Phdr, segments->len - 1);
    struct nmt_span extent = {
        .start = nmt_page_floor(module->bias + g_array_index(segments, GElf_Phdr, 0).p_vaddr),
        .end = nmt_page_ceiling(module->bias + last->p_vaddr + last->p_memsz)};
    return extent.end - extent.start < MAX_EXTENT ? extent : (struct nmt_span){0};
}
