#include "core/freeze_heap.h"

#include "core/attribution.h"
#include "heap/allocators.h"
#include "snapshot/growth.h"

#define MAX_CLASSES 10

static int compare_waste(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_size_class *)other)->free_resident,
                       ((const struct nmt_size_class *)one)->free_resident);
}

static void copy_heap(const struct nmt_heap *heap, bool is_tuned, struct nmt_process_info *info)
{
    struct nmt_heap_info *copy = nmt_schema_append(&nmt_heap_schema, info->heaps);

    copy->state = heap->state;
    copy->allocator = heap->allocator;
    if (!nmt_heap_state_has_figures(heap->state))
        return;
    *copy = (struct nmt_heap_info){
        heap->state,   heap->arena_count, heap->in_use, heap->free_bytes, heap->free_resident,
        heap->mmapped, heap->allocator,   heap->cached, heap->unread,     heap->has_blocks,
        heap->blocks,  copy->classes,     is_tuned};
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

/* `copy` has its empty tables. */
static void copy_group(const struct nmt_census_group *group, struct nmt_census_group *copy,
                       const struct nmt_site_copier *copier, struct nmt_process_info *info)
{
    GArray *sites = copy->sites;
    GArray *history = copy->history;

    *copy = *group;
    copy->type = nmt_snapshot_string(info->strings, group->type);
    copy->holder = nmt_snapshot_string(info->strings, group->holder);
    copy->sample = nmt_snapshot_string(info->strings, group->sample);
    copy->history = g_array_append_vals(history, group->history->data, group->history->len);
    copy->sites = sites;
    for (guint i = 0; i < group->sites->len; i++) {
        struct nmt_group_site site = g_array_index(group->sites, struct nmt_group_site, i);

        site.site_ref = copier->copy(copier->data, site.site_ref);
        if (site.site_ref)
            g_array_append_val(sites, site);
    }
}

static void copy_census(const struct nmt_census *census, const struct nmt_site_copier *copier,
                        struct nmt_process_info *info)
{
    struct nmt_census_info empty = info->census;
    const GArray *moments = census->info.moments;

    info->census = census->info;
    info->census.groups = empty.groups;
    info->census.outside = empty.outside;
    info->census.moments = g_array_append_vals(empty.moments, moments->data, moments->len);
    for (guint i = 0; i < census->info.groups->len; i++)
        copy_group(&g_array_index(census->info.groups, struct nmt_census_group, i),
                   nmt_schema_append(&nmt_census_group_schema, empty.groups), copier, info);
    copy_group(&census->info.outside, &info->census.outside, copier, info);
    for (guint i = 0; i < census->warnings->len; i++)
        nmt_process_info_warn(info, "%s", (const char *)census->warnings->pdata[i]);
    nmt_growth_give_to_sites(info);
}

void nmt_freeze_heap(const struct nmt_process *process, const struct nmt_site_copier *copier,
                     struct nmt_process_info *info)
{
    struct nmt_census *census = process->census;
    const GArray *heaps = census             ? census->heaps
                          : process->reading ? process->reading->heaps
                                             : NULL;

    for (guint i = 0; heaps && i < heaps->len; i++) {
        const struct nmt_heap *heap = &g_array_index(heaps, struct nmt_heap, i);

        copy_heap(heap, nmt_allocators_is_among(heap->allocator, process->tuned_allocators), info);
    }
    g_array_sort(info->heaps, compare_live_bytes);
    if (census && census->blocks)
        nmt_attribute(census, &(struct nmt_evidence){.blocks = process->account->blocks});
    if (census)
        copy_census(census, copier, info);
    if (process->samples)
        info->sampling =
            (struct nmt_sampling_info){process->samples->tally.bursts, process->samples->tally.gaps,
                                       process->samples->count, process->samples->tally.cost};
    if (process->census_error)
        nmt_process_info_warn(info, "there is no census of its heap: %s",
                              process->census_error->message);
    else if (!census && process->exited_at && process->context->options.census.is_wanted)
        nmt_process_info_warn(info,
                              "there is no census of its heap: it ended before one could be taken");
}
