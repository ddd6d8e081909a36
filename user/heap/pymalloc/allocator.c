/* CPython's allocator of small objects. It is inlined everywhere, so it has no function to probe.
 */
#include "heap/allocator.h"
#include "heap/pymalloc/reader.h"

static void find(G_GNUC_UNUSED struct nmt_allocator_search *search,
                 G_GNUC_UNUSED const struct nmt_allocator *pymalloc)
{
}

const struct nmt_allocator nmt_pymalloc_allocator = {
    .name = "pymalloc", .find = find, .read = nmt_pymalloc_read};
