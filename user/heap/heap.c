#include "heap/heap.h"

#include "heap/glibc/heap.h"

struct nmt_heap nmt_heap_read(const struct nmt_target_memory *memory)
{
    struct nmt_heap heap = nmt_glibc_heap_read(memory);

    heap.allocator = "glibc";
    heap.chunks = nmt_glibc_chunk_of;
    return heap;
}

void nmt_heap_clear(struct nmt_heap *heap)
{
    g_clear_pointer(&heap->arenas, g_array_unref);
    g_clear_pointer(&heap->free_spans, g_array_unref);
}
