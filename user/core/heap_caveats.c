#include "core/heap_caveats.h"

#define NOTABLE_BYTES NMT_MIB

static char *why_unread(const struct nmt_heap_info *heap)
{
    if (heap->state == NMT_HEAP_TORN)
        return g_strdup_printf(
            "%s's heap was torn in reading, is corrupt, or has too many free chunks",
            heap->allocator);
    if (heap->state == NMT_HEAP_SWAPPED)
        return g_strdup_printf("part of %s's heap is in swap, and reading it would bring it back",
                               heap->allocator);
    return g_strdup_printf("no %s heap of a known layout was found", heap->allocator);
}

void nmt_heap_caveats_add(const struct nmt_process *process, struct nmt_process_info *info)
{
    uint64_t old = nmt_process_fixed_usage(info, NMT_CATEGORY_BEFORE_ATTACH)->resident;
    bool other_allocator = process->allocators->len > 1;

    if (!info->heap.allocator)
        return;
    g_autofree char *reason = why_unread(&info->heap);
    if (info->heap.state == NMT_HEAP_CHANGING)
        nmt_process_info_warn(info,
                              "%s's heap changed while it was being read, so its split into in use "
                              "and free is approximate",
                              info->heap.allocator);
    else if (process->predates_trace && info->heap.state != NMT_HEAP_READ &&
             ((old >= NOTABLE_BYTES && !other_allocator) || info->heap.state != NMT_HEAP_UNKNOWN))
        nmt_process_info_warn(info, "%s, so Before Attach is not split into in use and free",
                              reason);
    else if (old >= NOTABLE_BYTES && other_allocator)
        nmt_process_info_warn(
            info,
            "only %s's heap can be read, so Before Attach includes what other allocators hold free",
            info->heap.allocator);
}
