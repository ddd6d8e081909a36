/* A view's heaps and the groups of its census, in the public structs. */
#include <errno.h>

#include "api/boundary.h"
#include "api/view.h"

int nmtrace_view_allocator(const struct nmtrace_view *view, size_t index,
                           struct nmtrace_allocator *allocator)
{
    size_t count = 0;

    if (!nmt_api_is_sized(view, NMT_VIEW_SIZE) || !nmt_api_is_sized(allocator, NMT_ALLOCATOR_SIZE))
        return -EINVAL;
    const struct nmt_heap_info *heaps =
        view->storage ? nmt_process_heaps(view->storage->process, &count) : NULL;
    if (!heaps || index >= count)
        return -ERANGE;

    const struct nmt_heap_info *heap = &heaps[index];
    struct nmtrace_allocator ours = {.name = heap->allocator,
                                     .state = nmt_heap_state_names[heap->state],
                                     .in_use = nmt_heap_live_bytes(heap),
                                     .blocks = heap->blocks,
                                     .free_resident = heap->free_resident};
    nmt_api_give(allocator, &ours, sizeof(ours));
    return 0;
}

int nmtrace_view_group(const struct nmtrace_view *view, size_t index, struct nmtrace_group *group)
{
    if (!nmt_api_is_sized(view, NMT_VIEW_SIZE) || !nmt_api_is_sized(group, NMT_GROUP_SIZE))
        return -EINVAL;
    if (!(view->present & NMTRACE_HEAP))
        return -ERANGE;

    const GArray *changes = view->storage->changed_groups;
    const GArray *groups = view->storage->process->census.groups;
    if (index >= (changes ? changes : groups)->len)
        return -ERANGE;
    struct nmt_group_change change =
        changes ? g_array_index(changes, struct nmt_group_change, index)
                : (struct nmt_group_change){
                      .new = &g_array_index(groups, struct nmt_census_group, index)};
    const struct nmt_census_group *named = nmt_group_changed(&change);
    struct nmtrace_group ours = {.type = named->type,
                                 .holder = named->holder,
                                 .sample = named->sample,
                                 .lost = named->is_lost,
                                 .bytes = nmt_group_bytes(change.new),
                                 .count = nmt_group_count(change.new),
                                 .old_bytes = nmt_group_bytes(change.old),
                                 .old_count = nmt_group_count(change.old)};
    nmt_api_give(group, &ours, sizeof(ours));
    return 0;
}
