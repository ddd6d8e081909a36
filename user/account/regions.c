#include "account/regions.h"

#include "base/arithmetic.h"

struct nmt_regions {
    GTree *tree; /* each region is its own key, ordered by its end */
    const struct nmt_region *last_found;
    nmt_region_observer *observer;
    void *data;
};

static int compare_ends(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return NMT_COMPARE(((const struct nmt_region *)a)->end, ((const struct nmt_region *)b)->end);
}

static void free_region(void *data)
{
    struct nmt_region *region = data;

    g_clear_pointer(&region->path, g_ref_string_release);
    g_free(region);
}

struct nmt_regions *nmt_regions_new(nmt_region_observer *observer, void *data)
{
    struct nmt_regions *regions = g_new(struct nmt_regions, 1);

    *regions = (struct nmt_regions){g_tree_new_full(compare_ends, NULL, free_region, NULL), NULL,
                                    observer, data};
    return regions;
}

void nmt_regions_free(struct nmt_regions *regions)
{
    g_tree_unref(regions->tree);
    g_free(regions);
}

static struct nmt_region *first_from(const struct nmt_regions *regions, uint64_t address)
{
    struct nmt_region key = {.end = address};
    GTreeNode *node = g_tree_upper_bound(regions->tree, &key);

    return node ? g_tree_node_key(node) : NULL;
}

const struct nmt_region *nmt_regions_from(const struct nmt_regions *regions, uint64_t address)
{
    return first_from(regions, address);
}

const struct nmt_region *nmt_regions_at(struct nmt_regions *regions, uint64_t address)
{
    const struct nmt_region *region = regions->last_found;

    if (!region || address < region->start || address >= region->end)
        region = regions->last_found = first_from(regions, address);
    return region && region->start <= address ? region : NULL;
}

static struct nmt_region *duplicate(const struct nmt_region *region)
{
    struct nmt_region *copy = g_memdup2(region, sizeof(*region));

    if (copy->path)
        g_ref_string_acquire(copy->path);
    return copy;
}

static void discard(struct nmt_regions *regions, struct nmt_region *region)
{
    regions->last_found = NULL;
    g_tree_remove(regions->tree, region);
}

static void split_at(struct nmt_regions *regions, uint64_t address)
{
    struct nmt_region *upper = first_from(regions, address);

    if (!upper || upper->start >= address)
        return;
    struct nmt_region *lower = duplicate(upper);
    lower->end = upper->start = address;
    g_tree_insert(regions->tree, lower, NULL);
}

static bool continues(const struct nmt_region *lower, const struct nmt_region *upper)
{
    return lower->end == upper->start && nmt_region_same_mapping(lower, upper) &&
           lower->site == upper->site && lower->commit_site == upper->commit_site &&
           lower->prot == upper->prot && lower->kind == upper->kind &&
           g_strcmp0(lower->path, upper->path) == 0;
}

static void merge_within(struct nmt_regions *regions, uint64_t start, uint64_t end)
{
    struct nmt_region *lower = first_from(regions, nmt_excess(start, 1));

    while (lower && lower->end <= end) {
        struct nmt_region *upper = first_from(regions, lower->end);

        if (upper && continues(lower, upper)) {
            upper->start = lower->start;
            discard(regions, lower);
        }
        lower = upper;
    }
}

static void remove_within(struct nmt_regions *regions, uint64_t start, uint64_t end,
                          uint64_t entered)
{
    struct nmt_region *region;

    split_at(regions, start);
    split_at(regions, end);
    while ((region = first_from(regions, start)) && region->end <= end) {
        start = region->end;
        if (region->born <= entered) {
            regions->observer(region, -1, regions->data);
            discard(regions, region);
        }
    }
}

void nmt_regions_map(struct nmt_regions *regions, const struct nmt_region *region)
{
    if (region->start >= region->end)
        return;
    /* Copied first: the caller may have passed a region that is about to be replaced. */
    struct nmt_region *added = duplicate(region);
    remove_within(regions, added->start, added->end, UINT64_MAX);
    g_tree_insert(regions->tree, added, NULL);
    regions->observer(added, +1, regions->data);
    merge_within(regions, added->start, added->end);
}

void nmt_regions_unmap(struct nmt_regions *regions, uint64_t start, uint64_t end, uint64_t entered)
{
    if (start >= end)
        return;
    remove_within(regions, start, end, entered);
    merge_within(regions, start, end);
}

void nmt_regions_edit(struct nmt_regions *regions, uint64_t start, uint64_t end,
                      nmt_region_editor *edit, const void *data)
{
    if (start >= end)
        return;
    split_at(regions, start);
    split_at(regions, end);
    for (struct nmt_region *region = first_from(regions, start); region && region->end <= end;
         region = first_from(regions, region->end)) {
        regions->observer(region, -1, regions->data);
        edit(region, data);
        regions->observer(region, +1, regions->data);
    }
    merge_within(regions, start, end);
}
