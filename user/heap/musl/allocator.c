/* musl's malloc. */
#include "heap/musl/reader.h"
#include "heap/search.h"

static const char *const libraries[] = {"ld-musl", "libc.musl", NULL};

static void find(struct nmt_allocator_search *search, const struct nmt_allocator *musl)
{
    if (search->image->is_musl)
        nmt_search_add_c_library(search, musl);
}

const struct nmt_allocator nmt_musl_allocator = {
    .name = "musl", .find = find, .c_libraries = libraries, .read = nmt_musl_read};
