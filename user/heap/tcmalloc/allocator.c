/* gperftools' tcmalloc. */
#include "heap/allocator.h"
#include "heap/tcmalloc/reader.h"

static const struct nmt_function_family throwing[] = {
    {"delete deletearray delete_sized deletearray_sized delete_nothrow deletearray_nothrow "
     "delete_aligned deletearray_aligned delete_aligned_nothrow deletearray_aligned_nothrow "
     "delete_sized_aligned deletearray_sized_aligned",
     NMT_FREES(1)},
    {"new newarray new_nothrow newarray_nothrow new_aligned newarray_aligned new_aligned_nothrow "
     "newarray_aligned_nothrow",
     NMT_ALLOCATES(1, 0, 0, 0)},
    {0}};

const struct nmt_allocator nmt_tcmalloc_allocator = {
    .name = "tcmalloc",
    .prefix = "tc_",
    .inner_symbol = "8tcmalloc",
    .message = "src/tcmalloc.cc",
    .suspects = NMT_USUAL_SUSPECTS,
    .throwing = throwing,
    .tunings =
        (const char *const[]){"TCMALLOC_RELEASE_RATE=", "TCMALLOC_AGGRESSIVE_DECOMMIT=", NULL},
    .read = nmt_tcmalloc_read};
