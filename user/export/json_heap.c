#include "export/json_heap.h"

#include "base/clock.h"
#include "snapshot/growth.h"

static json_t *number_if(bool is_known, uint64_t number)
{
    return is_known ? json_integer((json_int_t)number) : json_null();
}

static json_t *glibc_heap(const struct nmt_heap_info *heap)
{
    json_t *object =
        json_pack("{ss}", "state", nmt_heap_state_names[heap ? heap->state : NMT_HEAP_UNKNOWN]);

    if (heap && nmt_heap_state_has_figures(heap->state))
        json_object_update_new(object,
                               json_pack("{sI sI sI sI sI}", "arenas", heap->arenas, "in_use",
                                         heap->in_use, "free", heap->free_bytes, "free_resident",
                                         heap->free_resident, "mmapped", heap->mmapped));
    return object;
}

static json_t *allocator(const struct nmt_heap_info *heap)
{
    bool is_known = nmt_heap_state_has_figures(heap->state);
    json_t *classes = json_array();

    for (guint i = 0; i < heap->classes->len; i++) {
        const struct nmt_size_class *class =
            &g_array_index(heap->classes, struct nmt_size_class, i);

        json_array_append_new(classes, json_pack("{sI so sI}", "size", class->size, "blocks",
                                                 number_if(!class->is_range, class->blocks),
                                                 "free_resident", class->free_resident));
    }
    return json_pack("{ss ss so so so so so so}", "name", heap->allocator, "state",
                     nmt_heap_state_names[heap->state], "in_use",
                     number_if(is_known, nmt_heap_live_bytes(heap)), "blocks",
                     number_if(heap->has_blocks, heap->blocks), "free_resident",
                     number_if(is_known, heap->free_resident), "cached",
                     number_if(heap->has_blocks, heap->cached), "unread",
                     number_if(is_known, heap->unread), "classes", classes);
}

static json_t *allocators(const struct nmt_process_info *process)
{
    json_t *array = json_array();
    size_t count;
    const struct nmt_heap_info *heaps = nmt_process_heaps(process, &count);

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, allocator(&heaps[i]));
    return array;
}

static json_t *amount(uint64_t bytes, uint64_t count)
{
    return json_pack("{sI sI}", "bytes", bytes, "count", count);
}

static json_t *with(json_t *object, json_t *more)
{
    json_object_update_new(object, more);
    return object;
}

static json_t *identity(const struct nmt_census_group *group)
{
    return json_pack("{ss ss? sb}", "type", group->type, "holder", group->holder, "lost",
                     group->is_lost);
}

static json_t *growth_of(const struct nmt_census_group *group, const struct nmt_census_info *census)
{
    struct nmt_growth_sum sum = {0};

    nmt_growth_add(&sum, group, 1);
    return group->history->len > 1 ? json_real(nmt_growth_slope(&sum, census).bytes_per_second)
                                   : json_null();
}

static json_t *group_members(const struct nmt_census_group *group,
                             const struct nmt_census_info *census)
{
    json_t *sites = json_array();
    json_t *history = json_array();

    for (guint i = 0; i < group->history->len; i++)
        json_array_append_new(
            history,
            number_if(true, g_array_index(group->history, struct nmt_past_size, i).resident));
    for (guint i = 0; i < group->sites->len; i++) {
        const struct nmt_group_site *site = &g_array_index(group->sites, struct nmt_group_site, i);

        json_array_append_new(
            sites, json_pack("{sI sf sI sI sI sI}", "id", (json_int_t)site->site_ref, "share",
                             (double)site->estimate / (double)MAX(group->resident, 1), "bytes",
                             site->bytes, "inferred", site->inferred, "samples", site->samples,
                             "candidates", site->candidates));
    }
    return with(
        with(identity(group), amount(group->bytes, group->count)),
        json_pack("{sI so so so sI so* ss*}", "resident", group->resident, "history", history,
                  "growth", growth_of(group, census), "sites", sites, "traced_bytes",
                  group->traced_bytes, "indirect",
                  group->is_lost ? amount(group->indirect_bytes, group->indirect_count) : NULL,
                  "sample", group->sample));
}

static json_t *moments_of(const struct nmt_census_info *census)
{
    json_t *moments = json_array();

    for (guint i = 0; i < census->moments->len; i++) {
        const struct nmt_census_moment *moment =
            &g_array_index(census->moments, struct nmt_census_moment, i);

        json_array_append_new(moments,
                              json_pack("{sf sI sb}", "time", nmt_clock_seconds(moment->time),
                                        "bytes", moment->bytes, "knows_lost", moment->knows_lost));
    }
    return moments;
}

static json_t *census_members(const struct nmt_census_info *census)
{
    json_t *groups = json_array();

    for (guint i = 0; i < census->groups->len; i++)
        json_array_append_new(
            groups,
            group_members(&g_array_index(census->groups, struct nmt_census_group, i), census));
    return with(amount(census->bytes, census->count),
                json_pack("{so sf sb sb s{sI sI} so so}", "censuses", moments_of(census),
                          "duration", nmt_clock_seconds(census->duration), "has_holders",
                          census->has_holders, "has_registers", census->has_registers, "traced",
                          "count", census->traced_count, "listed", census->traced_listed, "lost",
                          with(amount(census->lost_bytes, census->lost_count),
                               json_pack("{sb}", "known", census->knows_lost)),
                          "groups", groups));
}

void nmt_json_add_heap(json_t *object, const struct nmt_process_info *process)
{
    json_t *heap = json_pack("{so}", "allocators", allocators(process));

    json_object_set_new(object, "glibc_heap", glibc_heap(nmt_process_heap_of(process, "glibc")));
    json_object_set_new(object, "heap",
                        process->census.is_taken ? with(heap, census_members(&process->census))
                                                 : heap);
}

static json_t *group_change(const struct nmt_group_change *change, double seconds)
{
    uint64_t counts[] = {nmt_group_count(change->old), nmt_group_count(change->new)};

    return with(with(identity(nmt_group_changed(change)),
                     amount((uint64_t)nmt_group_gain(change), counts[NMT_NEW] - counts[NMT_OLD])),
                json_pack("{so? s[] so so}", "growth",
                          seconds > 0 ? json_real((double)nmt_group_gain(change) / seconds) : NULL,
                          "sites", "old", amount(nmt_group_bytes(change->old), counts[NMT_OLD]),
                          "new", amount(nmt_group_bytes(change->new), counts[NMT_NEW])));
}

void nmt_json_add_heap_diff(json_t *object, const struct nmt_diff *diff,
                            const struct nmt_process_diff *process)
{
    if (!process->groups)
        return;
    const struct nmt_census_info *old = &process->sides[NMT_OLD]->census;
    const struct nmt_census_info *new = &process->sides[NMT_NEW]->census;
    bool is_known = old->knows_lost && new->knows_lost;
    json_t *lost =
        is_known ? amount(new->lost_bytes - old->lost_bytes, new->lost_count - old->lost_count)
                 : amount(0, 0);
    json_t *groups = json_array();

    for (guint i = 0; i < process->groups->len; i++)
        json_array_append_new(
            groups, group_change(&g_array_index(process->groups, struct nmt_group_change, i),
                                 nmt_diff_seconds(diff)));
    json_object_set_new(
        object, "heap",
        with(amount(new->bytes - old->bytes, new->count - old->count),
             json_pack("{so so so}", "allocators", allocators(process->sides[NMT_NEW]), "lost",
                       with(lost, json_pack("{sb}", "known", is_known)), "groups", groups)));
}
