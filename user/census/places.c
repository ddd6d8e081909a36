#include "census/places.h"

#include "census/language.h"
#include "heap/heap.h"

#define EXACT_CLASS_BYTES 256
#define CLASSES_PER_DOUBLING 4

unsigned nmt_census_class_of(uint64_t size)
{
    if (size <= EXACT_CLASS_BYTES)
        return (unsigned)((size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
    unsigned bits = g_bit_storage(size - 1);
    unsigned step = (unsigned)((size - 1) >> (bits - 3)) % CLASSES_PER_DOUBLING;

    return MIN(EXACT_CLASS_BYTES / sizeof(uint64_t) + 1 + step +
                   (bits - g_bit_storage(EXACT_CLASS_BYTES)) * CLASSES_PER_DOUBLING,
               NMT_CENSUS_CLASSES - 1);
}

static uint64_t resident_of(const struct nmt_census *census, uint32_t block, uint64_t size)
{
    if (size < NMT_CENSUS_LARGE_BYTES)
        return size;
    uint64_t start = nmt_block_start(census->blocks, block);
    return nmt_spans_measure(census->resident, start, start + size);
}

struct nmt_census_place nmt_census_place_of(const struct nmt_census *census, uint64_t address)
{
    uint32_t block = nmt_block_list_find(census->blocks, address);

    if (block == NMT_NO_BLOCK)
        return (struct nmt_census_place){
            .group = nmt_ranges_find(census->outside, address) ? NMT_CENSUS_OUTSIDE : NMT_NO_BLOCK};
    uint64_t size = nmt_block_size(census->blocks, block);
    uint64_t start = nmt_block_start(census->blocks, block);
    uint64_t steps = census->groups[block] >> NMT_CENSUS_OBJECT_SHIFT & 3;
    return (struct nmt_census_place){census->groups[block] & NMT_CENSUS_GROUP_MASK,
                                     census->groups[block] & NMT_CENSUS_INDIRECT,
                                     start,
                                     size,
                                     resident_of(census, block, size),
                                     steps ? start + (steps - 1) * NMT_OBJECT_STEP : 0};
}

void nmt_places_note(struct nmt_census *census, const struct nmt_census_view *view,
                     const GArray *roots)
{
    census->resident = g_array_ref((GArray *)view->memory.resident);
    census->present = nmt_spans_measure(census->resident, 0, UINT64_MAX);
    census->unread = nmt_heaps_unread(census->heaps);
    g_autoptr(GArray) mappings = nmt_spans_new();

    for (guint i = 0; i < roots->len; i++) {
        const struct nmt_root *root = &g_array_index(roots, struct nmt_root, i);
        const struct nmt_vma *vma = nmt_ranges_find(view->memory.vmas, root->start);

        if (root->kind == NMT_ROOT_MAPPING && vma && !vma->shared && !nmt_vma_is_file(vma))
            nmt_spans_add(mappings, root->start, root->end);
    }
    nmt_spans_seal(mappings);
    census->outside = nmt_spans_subtract(mappings, census->unread);
    census->info.outside.resident = nmt_spans_overlap(census->resident, census->outside);
    census->info.outside.bytes = census->info.outside.resident;
    if (!view->inheritance.parent)
        return;
    census->inheritance = view->inheritance;
    census->info.outside.shared =
        nmt_spans_overlap(g_array_ref(view->inheritance.shared), census->outside);
    census->info.outside.copied =
        nmt_spans_overlap(g_array_ref(view->inheritance.copied), census->outside);
}

static void add_inherited(const struct nmt_census *census, struct nmt_census_group *group,
                          uint64_t start, uint64_t size)
{
    group->shared += nmt_spans_measure(census->inheritance.shared, start, start + size);
    group->copied += nmt_spans_measure(census->inheritance.copied, start, start + size);
}

void nmt_places_sum(struct nmt_census *census, bool by_class)
{
    GArray *groups = census->info.groups;

    if (by_class) {
        census->class_bytes = g_malloc0_n(groups->len + 1, sizeof(*census->class_bytes));
        census->class_bytes[groups->len][0] = census->info.outside.resident;
    }
    for (uint32_t block = 0; block < census->blocks->count; block++) {
        uint32_t group = census->groups[block] & NMT_CENSUS_GROUP_MASK;
        uint64_t size = nmt_block_size(census->blocks, block);
        uint64_t resident = resident_of(census, block, size);

        g_array_index(groups, struct nmt_census_group, group).resident += resident;
        if (census->inheritance.parent)
            add_inherited(census, &g_array_index(groups, struct nmt_census_group, group),
                          nmt_block_start(census->blocks, block), size);
        if (by_class)
            census->class_bytes[group][nmt_census_class_of(size)] += resident;
    }
}

void nmt_census_drop_blocks(struct nmt_census *census)
{
    g_clear_pointer(&census->blocks, nmt_block_list_free);
    g_clear_pointer(&census->groups, g_free);
    g_clear_pointer(&census->class_bytes, g_free);
    g_clear_pointer(&census->resident, g_array_unref);
    g_clear_pointer(&census->outside, g_array_unref);
    g_clear_pointer(&census->unread, g_array_unref);
    nmt_inheritance_clear(&census->inheritance);
}
