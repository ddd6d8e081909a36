#include "core/breakpoints.h"

#include "core/modules.h"

static uint64_t address_of(const struct nmt_module *module, uint64_t offset)
{
    const GArray *segments = module->image->file->segments;

    for (guint i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);

        if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz)
            return module->bias + segment->p_vaddr + offset - segment->p_offset;
    }
    return 0;
}

/* A new GArray of uint64_t: where the process has each probed instruction. */
static GArray *locate(const struct nmt_process *process, const struct nmt_image *image,
                      const GArray *probes)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    for (guint i = 0; i < process->code->len; i++) {
        const struct nmt_code_range *code = &g_array_index(process->code, struct nmt_code_range, i);

        for (guint k = 0; nmt_image_is_same_file(code->module->image, image) && k < probes->len;
             k++) {
            uint64_t address =
                address_of(code->module, g_array_index(probes, struct nmt_probe, k).offset);

            if (address >= code->start && address < code->end)
                g_array_append_val(addresses, address);
        }
    }
    return addresses;
}

bool nmt_breakpoints_are_in_copy(const struct nmt_process *process, const struct nmt_image *image,
                                 const GArray *probes)
{
    g_autoptr(GArray) addresses = locate(process, image, probes);

    for (guint i = 0; i < addresses->len; i++)
        if (nmt_modules_is_copy(process, g_array_index(addresses, uint64_t, i)))
            return true;
    return false;
}

static int by_address(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_patch *)one)->address,
                       ((const struct nmt_patch *)other)->address);
}

static bool changed_meanwhile(const struct nmt_process *process, uint64_t address)
{
    for (guint i = 0; process->changed && i < process->changed->len; i++) {
        const struct nmt_span *span = &g_array_index(process->changed, struct nmt_span, i);

        if (address >= span->start && address < span->end)
            return true;
    }
    return false;
}

bool nmt_breakpoints_are_missing(const struct nmt_process *process, const struct nmt_image *image,
                                 const GArray *probes, const struct nmt_reading *reading)
{
    g_autoptr(GArray) addresses = locate(process, image, probes);

    for (guint i = 0; reading->patches && i < addresses->len; i++) {
        struct nmt_patch wanted = {.address = g_array_index(addresses, uint64_t, i)};
        const struct nmt_vma *vma = nmt_ranges_find(reading->vmas, wanted.address);

        if (vma && nmt_vma_takes_breakpoints(vma) &&
            !g_array_binary_search(reading->patches, &wanted, by_address, NULL) &&
            !changed_meanwhile(process, wanted.address))
            return true;
    }
    return false;
}
