#include "unwind/code_map.h"

#include "base/arithmetic.h"

/* A hostile file could otherwise claim the whole address space as its own. */
#define MAX_EXTENT (64 * NMT_GIB)

GArray *nmt_code_map_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct nmt_code_range));
}

void nmt_code_map_set(GArray *map, uint64_t start, uint64_t end, const struct nmt_module *module)
{
    struct nmt_code_range pieces[3];
    guint first = nmt_ranges_search(map, start);
    guint last = first;
    guint count = 0;
    const struct nmt_code_range *ranges = (const struct nmt_code_range *)map->data;

    if (start >= end)
        return;
    while (last < map->len && ranges[last].start < end)
        last++;
    if (last > first && ranges[first].start < start)
        pieces[count++] = (struct nmt_code_range){ranges[first].start, start, ranges[first].module,
                                                  ranges[first].is_copy};
    if (module)
        pieces[count++] = (struct nmt_code_range){start, end, module, false};
    if (last > first && ranges[last - 1].end > end)
        pieces[count++] = (struct nmt_code_range){
            end, ranges[last - 1].end, ranges[last - 1].module, ranges[last - 1].is_copy};
    if (last > first)
        g_array_remove_range(map, first, last - first);
    g_array_insert_vals(map, first, pieces, count);
}

void nmt_code_map_set_copy(GArray *map, uint64_t start, uint64_t end,
                           const struct nmt_module *module)
{
    nmt_code_map_set(map, start, end, module);
    if (start < end)
        g_array_index(map, struct nmt_code_range, nmt_ranges_search(map, start)).is_copy = true;
}

const struct nmt_module *nmt_code_map_at(const GArray *map, uint64_t address)
{
    const struct nmt_code_range *range = nmt_ranges_find(map, address);

    return range ? range->module : NULL;
}

struct nmt_span nmt_module_extent(const struct nmt_module *module)
{
    const GArray *segments =
        module->image && !module->is_excerpt ? module->image->file->segments : NULL;
    if (!segments || !segments->len)
        return (struct nmt_span){0};

    const GElf_Phdr *last = &g_array_index(segments, GElf_Phdr, segments->len - 1);
    struct nmt_span extent = {
        .start = nmt_page_floor(module->bias + g_array_index(segments, GElf_Phdr, 0).p_vaddr),
        .end = nmt_page_ceiling(module->bias + last->p_vaddr + last->p_memsz)};
    return extent.end - extent.start < MAX_EXTENT ? extent : (struct nmt_span){0};
}

bool nmt_path_may_be_generated(const char *path)
{
    return !path || g_str_equal(path, NMT_GENERATED_CODE) || g_str_has_prefix(path, "[anon") ||
           g_str_has_prefix(path, "/memfd:") || g_str_equal(path, "/dev/zero");
}

bool nmt_module_is_generated(const struct nmt_module *module)
{
    return module && !module->image && !module->build_id && nmt_path_may_be_generated(module->path);
}
