#include "core/heap_caveats.h"

#include "base/units.h"
#include "heap/allocators.h"

#define NOTABLE_BYTES NMT_MIB
#define NOT_SPLIT "Before Attach is not split into in use and free"

static void warn_of_state(const struct nmt_process *process, const struct nmt_heap_info *heap,
                          struct nmt_process_info *info)
{
    const char *result = process->predates_trace ? NOT_SPLIT : "its figures are missing";

    /* A heap that outgrows the mappings that were read for it looks just like a damaged one. */
    if (process->oom_killed && (heap->unread || heap->state == NMT_HEAP_TORN))
        nmt_process_info_warn(info,
                              "%s's heap could not be read whole in the moments before the kill, "
                              "so %s",
                              heap->allocator,
                              heap->unread ? "its figures are approximate" : result);
    else if (heap->unread)
        nmt_process_info_warn(info,
                              "%s of %s's heap was changing or is damaged, so its blocks there are "
                              "unknown and its figures are approximate",
                              nmt_size_label(heap->unread).text, heap->allocator);
    else if (heap->state == NMT_HEAP_CHANGING)
        nmt_process_info_warn(info,
                              "%s's heap changed while it was being read, so its split into in use "
                              "and free is approximate",
                              heap->allocator);
    else if (heap->state == NMT_HEAP_TORN)
        nmt_process_info_warn(
            info, "%s's heap was torn in reading, is corrupt, or has too many free chunks, so %s",
            heap->allocator, result);
    else if (heap->state == NMT_HEAP_SWAPPED)
        nmt_process_info_warn(info,
                              "part of %s's heap is in swap, where reading it would bring it back, "
                              "or is missing, so %s",
                              heap->allocator, result);
}

void nmt_heap_caveats_add(const struct nmt_process *process, struct nmt_process_info *info)
{
    for (guint i = 0; i < info->heaps->len; i++)
        warn_of_state(process, &g_array_index(info->heaps, struct nmt_heap_info, i), info);
    if (!process->reading || !process->reading->heaps || !process->predates_trace ||
        nmt_process_fixed_usage(info, NMT_CATEGORY_BEFORE_ATTACH)->resident < NOTABLE_BYTES)
        return;
    if (!info->heaps->len && !process->shares)
        nmt_process_info_warn(info, "no heap of a known layout was found, so " NOT_SPLIT);

    /* A C library's malloc is probed even where another has replaced it. */
    for (guint i = 0; info->heaps->len && i < process->allocators->len; i++) {
        const char *name = process->allocators->pdata[i];

        if (!nmt_process_heap_of(info, name) && !nmt_allocators_is_of_c_library(name))
            nmt_process_info_warn(info,
                                  "no %s heap of a known layout was found, so Before Attach "
                                  "includes whatever that holds free",
                                  name);
    }
}
