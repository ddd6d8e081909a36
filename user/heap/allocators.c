#include "heap/allocators.h"

#include <string.h>

#include "heap/allocator.h"

GArray *nmt_allocators_read_heaps(const struct nmt_target_memory *memory,
                                  struct nmt_block_list *blocks, bool counts_blocks)
{
    g_autoptr(GArray) statics = nmt_statics_load(memory);
    GArray *heaps = nmt_heaps_new();

    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++) {
        struct nmt_walk walk = {
            .memory = memory, .statics = statics, .blocks = blocks, .counts_blocks = counts_blocks};

        if (!(*next)->read)
            continue;
        nmt_walk_begin(&walk);
        (*next)->read(&walk);
        struct nmt_heap heap = nmt_walk_end(&walk);
        heap.allocator = (*next)->name;
        if (heap.state == NMT_HEAP_UNKNOWN)
            nmt_heap_clear(&heap);
        else
            g_array_append_val(heaps, heap);
    }
    return heaps;
}

bool nmt_allocators_is_of_c_library(const char *name)
{
    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++)
        if (g_str_equal((*next)->name, name))
            return (*next)->c_libraries;
    return false;
}

bool nmt_allocators_is_c_library(const char *name)
{
    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++)
        for (const char *const *start = (*next)->c_libraries; start && *start; start++)
            if (g_str_has_prefix(name, *start))
                return true;
    return false;
}

uint32_t nmt_allocators_tuned_by(const char *environment, size_t size)
{
    uint32_t bits = 0;

    for (unsigned i = 0; nmt_allocators[i]; i++)
        for (const char *const *text = nmt_allocators[i]->tunings; text && *text; text++)
            if (memmem(environment, size, *text, strlen(*text)))
                bits |= UINT32_C(1) << i;
    return bits;
}

bool nmt_allocators_is_among(const char *name, uint32_t bits)
{
    for (unsigned i = 0; nmt_allocators[i]; i++)
        if (g_str_equal(nmt_allocators[i]->name, name))
            return bits >> i & 1;
    return false;
}

bool nmt_allocators_any_torn(const GArray *heaps)
{
    for (guint i = 0; heaps && i < heaps->len; i++)
        if (g_array_index(heaps, struct nmt_heap, i).state == NMT_HEAP_TORN)
            return true;
    return false;
}
