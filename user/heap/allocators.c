#include "heap/allocators.h"

#include "heap/allocator.h"

struct nmt_heap nmt_allocators_read_heap(const struct nmt_target_memory *memory)
{
    struct nmt_heap unknown = {0};

    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++) {
        if (!(*next)->read)
            continue;
        struct nmt_heap heap = (*next)->read(memory);

        heap.allocator = (*next)->name;
        heap.chunks = (*next)->chunks;
        if (heap.state != NMT_HEAP_UNKNOWN)
            return heap;
        nmt_heap_clear(&heap);
        if (!unknown.allocator)
            unknown.allocator = heap.allocator;
    }
    return unknown;
}

bool nmt_allocators_is_c_library(const char *name)
{
    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++)
        for (const char *const *start = (*next)->c_libraries; start && *start; start++)
            if (g_str_has_prefix(name, *start))
                return true;
    return false;
}
