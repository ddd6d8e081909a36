#include "core/freeze_heap.h"

#define MAX_CLASSES 10
#define MAX_GROUP_SITES 10

static int compare_waste(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_size_class *)other)->free_resident,
                       ((const struct nmt_size_class *)one)->free_resident);
}

static void copy_heap(const struct nmt_heap *heap, struct nmt_process_info *info)
{
    struct nmt_heap_info *copy = nmt_schema_append(&nmt_heap_schema, info->heaps);

    copy->state = heap->state;
    copy->allocator = heap->allocator;
    if (!nmt_heap_state_has_figures(heap->state))
        return;
    *copy = (struct nmt_heap_info){heap->state,      heap->arena_count,   heap->in_use,
                                   heap->free_bytes, heap->free_resident, heap->mmapped,
                                   heap->allocator,  heap->cached,        heap->unread,
                                   heap->has_blocks, heap->blocks,        copy->classes};
    for (guint i = 0; i < heap->classes->len; i++)
        if (g_array_index(heap->classes, struct nmt_size_class, i).free_resident)
            g_array_append_vals(copy->classes,
                                &g_array_index(heap->classes, struct nmt_size_class, i), 1);
    g_array_sort(copy->classes, compare_waste);
    g_array_set_size(copy->classes, MIN(copy->classes->len, MAX_CLASSES));
}

static int compare_live_bytes(const void *one, const void *other)
{
    return NMT_COMPARE(nmt_heap_live_bytes(other), nmt_heap_live_bytes(one));
}

static void copy_census(const struct nmt_census *census, struct nmt_process_info *info)
{
    GArray *groups = info->census.groups;

    info->census = census->info;
    info->census.groups = groups;
    for (guint i = 0; i < census->info.groups->len; i++) {
        struct nmt_census_group *group = nmt_schema_append(&nmt_census_group_schema, groups);
        GArray *sites = group->sites;

        *group = g_array_index(census->info.groups, struct nmt_census_group, i);
        group->type = nmt_snapshot_string(info->strings, group->type);
        group->holder = nmt_snapshot_string(info->strings, group->holder);
        group->sample = nmt_snapshot_string(info->strings, group->sample);
        group->sites = sites;
    }
    for (guint i = 0; i < census->warnings->len; i++)
        nmt_process_info_warn(info, "%s", (const char *)census->warnings->pdata[i]);
}

struct join {
    const struct nmt_census *census;
    const uint32_t *site_refs;
    struct nmt_census_info *info;
    GHashTable *bytes; /* by group and site ref in one word */
};

/* A block that is older than the census, and still live, is the one that the census saw there. */
static void join_block(const struct nmt_block *block, void *data)
{
    const struct join *join = data;
    uint32_t group = nmt_census_group_at(join->census, block->address);
    uint32_t site_ref = join->site_refs ? join->site_refs[block->site] : 0;
    void *key = GSIZE_TO_POINTER((uint64_t)group << 32 | site_ref);

    if (block->born >= join->census->started)
        return;
    join->info->traced_count++;
    if (group == NMT_NO_BLOCK)
        return;
    join->info->traced_listed++;
    g_array_index(join->info->groups, struct nmt_census_group, group).traced_bytes += block->size;
    if (site_ref && block->size)
        g_hash_table_insert(
            join->bytes, key,
            GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(join->bytes, key)) +
                             block->size));
}

static void add_site(void *key, void *bytes, void *groups)
{
    struct nmt_group_site site = {(uint32_t)GPOINTER_TO_SIZE(key), GPOINTER_TO_SIZE(bytes)};

    g_array_append_val(
        g_array_index((GArray *)groups, struct nmt_census_group, GPOINTER_TO_SIZE(key) >> 32).sites,
        site);
}

static int compare_sites(const void *one, const void *other)
{
    const struct nmt_group_site *a = one;
    const struct nmt_group_site *b = other;

    return a->bytes == b->bytes ? NMT_COMPARE(a->site_ref, b->site_ref)
                                : NMT_COMPARE(b->bytes, a->bytes);
}

static void join_sites(const struct nmt_process *process, const uint32_t *site_refs,
                       struct nmt_census_info *info)
{
    g_autoptr(GHashTable) bytes = g_hash_table_new(NULL, NULL);

    nmt_blocks_each(process->account->blocks, join_block,
                    &(struct join){process->census, site_refs, info, bytes});
    g_hash_table_foreach(bytes, add_site, info->groups);
    for (guint i = 0; i < info->groups->len; i++) {
        GArray *sites = g_array_index(info->groups, struct nmt_census_group, i).sites;

        g_array_sort(sites, compare_sites);
        g_array_set_size(sites, MIN(sites->len, MAX_GROUP_SITES));
    }
}

void nmt_freeze_heap(const struct nmt_process *process, const uint32_t *site_refs,
                     struct nmt_process_info *info)
{
    const struct nmt_census *census = process->census;
    const GArray *heaps = census             ? census->heaps
                          : process->reading ? process->reading->heaps
                                             : NULL;

    for (guint i = 0; heaps && i < heaps->len; i++)
        copy_heap(&g_array_index(heaps, struct nmt_heap, i), info);
    g_array_sort(info->heaps, compare_live_bytes);
    if (census)
        copy_census(census, info);
    if (census && census->blocks)
        join_sites(process, site_refs, &info->census);
    if (process->census_error)
        nmt_process_info_warn(info, "there is no census of its heap: %s",
                              process->census_error->message);
    else if (!census && process->exited_at && process->context->options.census.is_wanted)
        nmt_process_info_warn(info,
                              "there is no census of its heap: it ended before one could be taken");
}
