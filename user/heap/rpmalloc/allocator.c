/* rpmalloc. */
#include "heap/allocator.h"

static const struct nmt_function_family extras[] = {
    {"malloc_heap_free", NMT_FREES(2)},
    {"aligned_realloc", NMT_ALLOCATES(3, 0, 1, 0)},
    {"malloc_heap_realloc", NMT_ALLOCATES(3, 0, 2, 0)},
    {"malloc_heap_aligned_realloc", NMT_ALLOCATES(4, 0, 2, 0)},
    {"zalloc", NMT_ALLOCATES(1, 0, 0, 0)},
    {"aligned_zalloc malloc_heap_alloc", NMT_ALLOCATES(2, 0, 0, 0)},
    {"malloc_heap_aligned_alloc malloc_heap_aligned_zalloc", NMT_ALLOCATES(3, 0, 0, 0)},
    {"aligned_calloc malloc_heap_calloc", NMT_ALLOCATES(3, 2, 0, 0)},
    {"malloc_heap_aligned_calloc", NMT_ALLOCATES(4, 3, 0, 0)},
    {"malloc_heap_free_all", NMT_FREES_UNSEEN("rpmalloc_heap_free_all")},
    {0}};

const struct nmt_allocator nmt_rpmalloc_allocator = {
    .name = "rpmalloc",
    .prefix = "rp",
    .inner_symbol = "rpmalloc_",
    .suspects = "^(aligned_|malloc_heap_\\w*)?([cmz]?alloc|realloc|free)(_sized|_aligned|_all)*$",
    .extras = extras};
