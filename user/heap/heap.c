#include "heap/heap.h"

void nmt_heap_clear(struct nmt_heap *heap)
{
    g_clear_pointer(&heap->arenas, g_array_unref);
    g_clear_pointer(&heap->free_spans, g_array_unref);
}
