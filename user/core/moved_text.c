#include "core/moved_text.h"

#include <string.h>
#include <sys/mman.h>

/* A loader may move the code in several pieces, and other segments with it. */
#define MAX_NEIGHBOUR_DISTANCE 4

bool nmt_moved_text_can_be_in(const struct nmt_vma *mapping)
{
    const char *path = mapping->path;

    return !path || mapping->hugetlb || g_str_has_prefix(path, "[anon") ||
           g_str_equal(path, "/anon_hugepage") || g_str_equal(path, "/dev/zero") ||
           g_str_has_prefix(path, "/memfd:") || strstr(path, "/libhugetlbfs.tmp.");
}

static struct nmt_span code_within(const struct nmt_image *image, uint64_t bias,
                                   const struct nmt_vma *mapping)
{
    for (guint i = 0; i < image->file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->file->segments, GElf_Phdr, i);
        uint64_t start = bias + segment->p_vaddr;
        struct nmt_span shared = {
            .start = MAX(nmt_page_floor(start), mapping->start),
            .end = MIN(nmt_page_ceiling(start + segment->p_filesz), mapping->end)};

        if (segment->p_flags & PF_X && shared.start < shared.end)
            return shared;
    }
    return (struct nmt_span){0};
}

struct nmt_span nmt_moved_text_span(const struct nmt_module *module, const struct nmt_vma *mapping)
{
    return module->image ? code_within(module->image, module->bias, mapping) : (struct nmt_span){0};
}

static bool is_still_loaded(const struct nmt_process *process, const struct nmt_module *module)
{
    const struct nmt_regions *regions = process->account->regions;
    struct nmt_span extent = nmt_module_extent(module);

    /* The file may have been unloaded, and loaded again a few pages away. */
    for (guint i = 0; i < process->code->len; i++) {
        const struct nmt_module *other =
            g_array_index(process->code, struct nmt_code_range, i).module;

        if (other != module && other->image == module->image &&
            nmt_module_extent(other).start < extent.end &&
            extent.start < nmt_module_extent(other).end)
            return false;
    }
    for (const struct nmt_region *region = nmt_regions_from(regions, extent.start);
         region && region->start < extent.end; region = nmt_regions_from(regions, region->end))
        if (region->kind == NMT_MAPPING_ELF && g_strcmp0(region->path, module->mapped_path) == 0)
            return true;
    return false;
}

const struct nmt_module *nmt_moved_text_recall(const struct nmt_process *process,
                                               const struct nmt_vma *mapping)
{
    const GPtrArray *modules = process->resolver->frames->open_modules;

    for (guint i = modules->len; i-- > 0;) {
        const struct nmt_module *module = modules->pdata[i];

        if (nmt_moved_text_span(module, mapping).end &&
            g_strcmp0(module->mapped_path, mapping->path) != 0 && is_still_loaded(process, module))
            return module;
    }
    return NULL;
}

/* Segments can share a page of the file, so one mapping alone may fit several load addresses. */
static bool all_segments_fit(const struct nmt_image *image, uint64_t bias, uint64_t inode,
                             const GArray *vmas)
{
    for (guint i = 0; i < image->file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->file->segments, GElf_Phdr, i);
        uint64_t start = bias + segment->p_vaddr;
        const struct nmt_vma *vma = nmt_ranges_find(vmas, start);

        if (!segment->p_filesz)
            continue;
        if (!vma || (segment->p_flags & PF_X && !(vma->prot & PROT_EXEC)))
            return false;
        if (vma->inode == inode ? vma->offset + (start - vma->start) != segment->p_offset
                                : !nmt_moved_text_can_be_in(vma))
            return false;
    }
    return true;
}

static const struct nmt_module *infer_from(const struct nmt_process *process, const GArray *vmas,
                                           const struct nmt_vma *mapping,
                                           const struct nmt_vma *neighbour, const GArray *files)
{
    struct nmt_image *image = nmt_mapped_files_image(files, neighbour, NULL);
    const struct nmt_module *module = NULL;

    for (guint i = 0; image && !module && i < image->file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->file->segments, GElf_Phdr, i);
        uint64_t bias = neighbour->start - neighbour->offset + segment->p_offset - segment->p_vaddr;

        if (neighbour->offset >= nmt_page_floor(segment->p_offset) &&
            neighbour->offset < segment->p_offset + segment->p_filesz &&
            code_within(image, bias, mapping).end &&
            all_segments_fit(image, bias, neighbour->inode, vmas))
            module = nmt_frames_module(process->resolver->frames, image, neighbour->path, bias);
    }
    return module;
}

static const struct nmt_vma *nearest_file(const GArray *vmas, guint index, int direction)
{
    for (int distance = 1; distance <= MAX_NEIGHBOUR_DISTANCE; distance++) {
        guint at = index + (guint)(distance * direction);
        if (at >= vmas->len)
            break;

        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, at);
        if (nmt_vma_is_file(vma) && vma->prot && !nmt_moved_text_can_be_in(vma))
            return vma->shared ? NULL : vma;
    }
    return NULL;
}

const struct nmt_module *nmt_moved_text_infer(const struct nmt_process *process, const GArray *vmas,
                                              guint index, const GArray *files)
{
    const struct nmt_vma *mapping = &g_array_index(vmas, struct nmt_vma, index);
    const struct nmt_module *module = NULL;

    for (int direction = -1; !module && direction <= 1; direction += 2) {
        const struct nmt_vma *neighbour = nearest_file(vmas, index, direction);

        if (neighbour)
            module = infer_from(process, vmas, mapping, neighbour, files);
    }
    return module;
}

void nmt_moved_text_list_neighbours(const GArray *vmas, guint index, GArray *files)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        const struct nmt_vma *neighbour = nearest_file(vmas, index, direction);

        if (neighbour)
            nmt_mapped_files_add(files, neighbour);
    }
}
