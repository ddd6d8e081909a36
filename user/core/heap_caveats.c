#include "core/heap_caveats.h"

#define NOTABLE_BYTES NMT_MIB

void nmt_heap_caveats_add(const struct nmt_process *process, struct nmt_process_info *info)
{
    static const char *const reasons[NMT_HEAP_STATE_COUNT] = {
        [NMT_HEAP_UNKNOWN] = "no glibc heap of a known layout was found",
        [NMT_HEAP_TORN] =
            "glibc's heap was torn in reading, is corrupt, or has too many free chunks",
        [NMT_HEAP_SWAPPED] = "part of glibc's heap is in swap, and reading it would bring it back"};
    uint64_t old = nmt_process_fixed_usage(info, NMT_CATEGORY_BEFORE_ATTACH)->resident;
    bool other_allocator = process->allocators->len > 1;

    if (info->heap.state == NMT_HEAP_CHANGING)
        nmt_process_info_warn(
            info, "glibc's heap changed while it was being read, so its split into in use and free "
                  "is approximate");
    else if (process->reading && process->predates_trace && info->heap.state != NMT_HEAP_READ &&
             ((old >= NOTABLE_BYTES && !other_allocator) || info->heap.state != NMT_HEAP_UNKNOWN))
        nmt_process_info_warn(info, "%s, so Before Attach is not split into in use and free",
                              reasons[info->heap.state]);
    else if (old >= NOTABLE_BYTES && other_allocator)
        nmt_process_info_warn(
            info, "only glibc's heap can be read, so Before Attach includes what other allocators "
                  "hold free");
}
