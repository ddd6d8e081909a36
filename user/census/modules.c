#include "census/modules.h"

#include "heap/allocators.h"

#define MAX_HEADERS 64
/* Indexing DWARF takes about this many times its size. */
#define DWARF_COST 2

static void clear_module(void *data)
{
    struct nmt_census_module *module = data;

    g_clear_pointer(&module->variables, g_array_unref);
    nmt_types_free(module->types);
    nmt_image_unref(module->image);
}

static uint64_t thread_local_bytes(const struct nmt_image *image)
{
    uint64_t bytes = 0;
    GElf_Phdr segment;

    nmt_image_lock(image);
    for (int i = 0; i < MAX_HEADERS && gelf_getphdr(image->file->elf, i, &segment); i++)
        if (segment.p_type == PT_TLS)
            bytes = MIN(segment.p_memsz + segment.p_align, NMT_GIB);
    nmt_image_unlock(image);
    return bytes;
}

static bool locate(struct nmt_census_module *module, const struct nmt_vma *code)
{
    const struct nmt_elf_file *file = module->image->file;

    if (!nmt_elf_file_bias(file, code->start, code->end, code->offset, &module->bias))
        return false;
    const GElf_Phdr *last = &g_array_index(file->segments, GElf_Phdr, file->segments->len - 1);
    module->start = module->bias + g_array_index(file->segments, GElf_Phdr, 0).p_vaddr;
    module->end = module->bias + last->p_vaddr + last->p_memsz;
    return module->start < code->end && code->start < module->end;
}

struct nmt_census_modules *nmt_census_modules_new(struct nmt_census_target *target,
                                                  const GArray *vmas)
{
    struct nmt_census_modules *modules = g_new0(struct nmt_census_modules, 1);
    uint64_t done = 0;

    modules->all = g_array_new(FALSE, FALSE, sizeof(struct nmt_census_module));
    g_array_set_clear_func(modules->all, clear_module);
    for (guint i = 0; i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);
        struct nmt_census_module module = {0};

        if (vma->start >= done && nmt_vma_takes_breakpoints(vma))
            module.image = target->open_image(target, vma);
        if (!module.image || !locate(&module, vma) || module.start < done) {
            clear_module(&module);
            continue;
        }
        done = module.end;
        modules->thread_local_bytes += thread_local_bytes(module.image);
        g_array_append_val(modules->all, module);
    }
    return modules;
}

void nmt_census_modules_free(struct nmt_census_modules *modules)
{
    g_array_unref(modules->all);
    g_free(modules);
}

const struct nmt_symbol *nmt_census_module_variable(struct nmt_census_module *module,
                                                    uint64_t address)
{
    if (!module->variables) {
        module->variables = nmt_image_objects(module->image);
        nmt_symbols_seal(module->variables);
    }
    return nmt_symbols_at(module->variables, address - module->bias);
}

/* Nobody needs the members of the C library's own structures, and its DWARF is large. */
const struct nmt_types *nmt_census_module_types(struct nmt_census_modules *modules,
                                                struct nmt_census_module *module)
{
    const char *name = module->image->name;

    if (module->has_tried_types || nmt_allocators_is_c_library(name) ||
        g_str_has_prefix(name, "ld-"))
        return module->types;
    module->has_tried_types = true;

    uint64_t cost = DWARF_COST * nmt_image_dwarf_bytes(module->image);
    if (cost && cost <= modules->bytes_for_types)
        cost += DWARF_COST * nmt_image_split_dwarf_bytes(module->image);
    if (cost > modules->bytes_for_types) {
        modules->lacks_types = true;
    } else if (cost) {
        modules->bytes_for_types -= cost;
        module->types = nmt_types_new(module->image);
    }
    return module->types;
}
