/* glibc's malloc. */
#include "heap/glibc/reader.h"
#include "heap/search.h"

static const char *const libraries[] = {"libc.so", "libc-2.", NULL};

static void find(struct nmt_allocator_search *search, const struct nmt_allocator *glibc)
{
    const struct nmt_symbol *malloc = nmt_search_function(search, "", "malloc");
    const struct nmt_symbol *alias = nmt_search_function(search, "__libc_", "malloc");

    if (malloc && alias && alias->address == malloc->address)
        nmt_search_add_c_library(search, glibc);
}

const struct nmt_allocator nmt_glibc_allocator = {
    .name = "glibc",
    .find = find,
    .c_libraries = libraries,
    .tunings = (const char *const[]){"MALLOC_ARENA_MAX=", "glibc.malloc.arena_max=", NULL},
    .read = nmt_glibc_read};
