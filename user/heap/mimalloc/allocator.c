/* mimalloc 2 and 3. */
#include "heap/allocator.h"
#include "binary/symbols.h"
#include "heap/mimalloc/reader.h"

static const struct nmt_function_family extras[] = {
    {"free_size free_size_aligned free_aligned free_small ufree", NMT_FREES(1)},
    {"urealloc rezalloc expand _expand realloc_aligned realloc_aligned_at rezalloc_aligned "
     "rezalloc_aligned_at",
     NMT_ALLOCATES(2, 0, 1, 0)},
    {"reallocn reallocarray recalloc recalloc_aligned recalloc_aligned_at aligned_recalloc "
     "aligned_offset_recalloc",
     NMT_ALLOCATES(3, 2, 1, 0)},
    {"theap_realloc heap_realloc heap_rezalloc heap_realloc_aligned heap_realloc_aligned_at "
     "heap_rezalloc_aligned heap_rezalloc_aligned_at",
     NMT_ALLOCATES(3, 0, 2, 0)},
    {"heap_reallocf", NMT_ALLOCATES(3, 0, 2, NMT_PROBE_FREES_ON_FAILURE)},
    {"heap_reallocn heap_recalloc heap_recalloc_aligned heap_recalloc_aligned_at",
     NMT_ALLOCATES(4, 3, 2, 0)},
    {"zalloc malloc_small zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned "
     "zalloc_aligned_at umalloc umalloc_aligned umalloc_small uzalloc_aligned uzalloc_small "
     "uzalloc",
     NMT_ALLOCATES(1, 0, 0, 0)},
    {"ucalloc mallocn calloc_aligned calloc_aligned_at", NMT_ALLOCATES(2, 1, 0, 0)},
    {"heap_malloc heap_zalloc heap_malloc_small heap_malloc_aligned heap_malloc_aligned_at "
     "heap_zalloc_aligned heap_zalloc_aligned_at heap_zalloc_small theap_malloc theap_zalloc "
     "theap_malloc_small theap_zalloc_small theap_malloc_aligned heap_umalloc",
     NMT_ALLOCATES(2, 0, 0, 0)},
    {"theap_calloc heap_calloc heap_mallocn heap_calloc_aligned heap_calloc_aligned_at",
     NMT_ALLOCATES(3, 2, 0, 0)},
    {"strdup strndup mbsdup heap_strdup heap_strndup",
     NMT_ALLOCATES(0, 0, 0, NMT_PROBE_RETURNS_STRING)},
    {"heap_destroy", NMT_FREES_UNSEEN("mi_heap_destroy")},
    {"subproc_destroy", NMT_FREES_UNSEEN("mi_subproc_destroy")},
    {"realpath heap_realpath", NMT_NOT_FOLLOWED("mi_realpath")},
    {"wcsdup", NMT_NOT_FOLLOWED("mi_wcsdup")},
    {"dupenv_s", NMT_NOT_FOLLOWED("mi_dupenv_s")},
    {"reallocarr", NMT_NOT_FOLLOWED("reallocarr")},
    {0}};

static const struct nmt_function_family throwing[] = {
    {"new_realloc", NMT_ALLOCATES(2, 0, 1, 0)},
    {"new_reallocn", NMT_ALLOCATES(3, 2, 1, 0)},
    {"new new_nothrow new_aligned new_aligned_nothrow", NMT_ALLOCATES(1, 0, 0, 0)},
    {"new_n", NMT_ALLOCATES(2, 1, 0, 0)},
    {"heap_alloc_new", NMT_ALLOCATES(2, 0, 0, 0)},
    {"heap_alloc_new_n", NMT_ALLOCATES(3, 2, 0, 0)},
    {0}};

/* CPython carries it from 3.13 on, for its free-threaded builds. */
static bool is_unused_in(const GArray *symbols)
{
    return nmt_symbols_named(symbols, "PyGC_Collect") &&
           !nmt_symbols_named(symbols, "_Py_DecRefShared");
}

const struct nmt_allocator nmt_mimalloc_allocator = {
    .name = "mimalloc",
    .prefix = "mi_",
    .inner_symbol = "_mi_malloc_generic",
    .message = "mimalloc: error: ",
    .is_unused_in = is_unused_in,
    .suspects = NMT_USUAL_SUSPECTS,
    .extras = extras,
    .throwing = throwing,
    .tunings = (const char *const[]){"MIMALLOC_PURGE_DELAY=", "MIMALLOC_DECOMMIT_DELAY=", NULL},
    .read = nmt_mimalloc_read};
