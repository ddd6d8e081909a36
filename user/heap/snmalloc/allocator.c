/* snmalloc, from C and from Rust. */
#include "heap/allocator.h"

static const struct nmt_function_family extras[] = {
    {"rust_dealloc", NMT_FREES(1)},
    {"rust_realloc", NMT_ALLOCATES(4, 0, 1, 0)},
    {"reallocarray", NMT_ALLOCATES(3, 2, 1, NMT_PROBE_FREES_ON_ZERO)},
    {"rust_alloc rust_alloc_zeroed", NMT_ALLOCATES(2, 0, 0, 0)},
    {"reallocarr", NMT_NOT_FOLLOWED("reallocarr")},
    {0}};

const struct nmt_allocator nmt_snmalloc_allocator = {.name = "snmalloc",
                                                     .prefix = "sn_",
                                                     .inner_symbol = "8snmalloc",
                                                     .message = "Failed to initialise snmalloc",
                                                     .suspects = NMT_USUAL_SUSPECTS,
                                                     .extras = extras};
