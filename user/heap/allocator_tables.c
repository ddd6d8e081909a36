#include "heap/allocator_tables.h"

#include <glib.h>

/* `size`, `count` and `block` are argument positions. */
#define ALLOCATES(size, count, block, more)                                                        \
    {                                                                                              \
        .action = NMT_PROBE_ALLOCATE, .flags = (more), .size_argument = (size),                    \
        .count_argument = (count), .block_argument = (block)                                       \
    }
#define FREES                                                                                      \
    {                                                                                              \
        .action = NMT_PROBE_FREE, .block_argument = 1                                              \
    }

#define COPIES_STRING ALLOCATES(0, 0, 0, NMT_PROBE_RETURNS_STRING)
#define UNSEEN(spot)                                                                               \
    {                                                                                              \
        .action = NMT_PROBE_BULK_FREE, .syscall = (spot)                                           \
    }

/* Functions whose effect cannot be told from their arguments and result. A call gets a warning. */
enum blind_spot {
    MI_HEAP_DESTROY,
    MI_SUBPROC_DESTROY,
    RPMALLOC_FREE_ALL,
    MI_REALPATH,
    MI_WCSDUP,
    MI_DUPENV,
    REALLOCARR
};
#define STILL_LIVE " freed blocks without naming them; they still count as live"
#define NOT_FOLLOWED " was called, which nmtrace cannot follow; its blocks may be miscounted"

static const struct nmt_function_family none[] = {{NULL, {0}}};

const struct nmt_function_family nmt_standard_functions[] = {
    {"free cfree free_sized free_aligned_sized dallocx sdallocx", FREES},
    {"realloc", ALLOCATES(2, 0, 1, NMT_PROBE_FREES_ON_ZERO)},
    {"reallocf", ALLOCATES(2, 0, 1, NMT_PROBE_FREES_ON_FAILURE)},
    {"rallocx", ALLOCATES(2, 0, 1, 0)},
    {"xallocx", ALLOCATES(2, 0, 1, NMT_PROBE_RESIZES_IN_PLACE)},
    {"malloc valloc pvalloc mallocx malloc_skip_new_handler", ALLOCATES(1, 0, 0, 0)},
    {"calloc", ALLOCATES(2, 1, 0, 0)},
    {"memalign aligned_alloc", ALLOCATES(2, 0, 0, 0)},
    {"posix_memalign", ALLOCATES(3, 0, 0, NMT_PROBE_RESULT_IN_FIRST)},
    {NULL, {0}}};

static const struct nmt_function_family mimalloc[] = {
    {"free_size free_size_aligned free_aligned free_small ufree", FREES},
    {"urealloc rezalloc expand _expand realloc_aligned realloc_aligned_at rezalloc_aligned "
     "rezalloc_aligned_at",
     ALLOCATES(2, 0, 1, 0)},
    {"reallocn reallocarray recalloc recalloc_aligned recalloc_aligned_at aligned_recalloc "
     "aligned_offset_recalloc",
     ALLOCATES(3, 2, 1, 0)},
    {"theap_realloc heap_realloc heap_rezalloc heap_realloc_aligned heap_realloc_aligned_at "
     "heap_rezalloc_aligned heap_rezalloc_aligned_at",
     ALLOCATES(3, 0, 2, 0)},
    {"heap_reallocf", ALLOCATES(3, 0, 2, NMT_PROBE_FREES_ON_FAILURE)},
    {"heap_reallocn heap_recalloc heap_recalloc_aligned heap_recalloc_aligned_at",
     ALLOCATES(4, 3, 2, 0)},
    {"zalloc malloc_small zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned "
     "zalloc_aligned_at umalloc umalloc_aligned umalloc_small uzalloc_aligned uzalloc_small "
     "uzalloc",
     ALLOCATES(1, 0, 0, 0)},
    {"ucalloc mallocn calloc_aligned calloc_aligned_at", ALLOCATES(2, 1, 0, 0)},
    {"heap_malloc heap_zalloc heap_malloc_small heap_malloc_aligned heap_malloc_aligned_at "
     "heap_zalloc_aligned heap_zalloc_aligned_at heap_zalloc_small theap_malloc theap_zalloc "
     "theap_malloc_small theap_zalloc_small theap_malloc_aligned heap_umalloc",
     ALLOCATES(2, 0, 0, 0)},
    {"theap_calloc heap_calloc heap_mallocn heap_calloc_aligned heap_calloc_aligned_at",
     ALLOCATES(3, 2, 0, 0)},
    {"strdup strndup mbsdup heap_strdup heap_strndup", COPIES_STRING},
    {"heap_destroy", UNSEEN(MI_HEAP_DESTROY)},
    {"subproc_destroy", UNSEEN(MI_SUBPROC_DESTROY)},
    {"realpath heap_realpath", UNSEEN(MI_REALPATH)},
    {"wcsdup", UNSEEN(MI_WCSDUP)},
    {"dupenv_s", UNSEEN(MI_DUPENV)},
    {"reallocarr", UNSEEN(REALLOCARR)},
    {NULL, {0}}};

static const struct nmt_function_family rpmalloc[] = {
    {"malloc_heap_free", {.action = NMT_PROBE_FREE, .block_argument = 2}},
    {"aligned_realloc", ALLOCATES(3, 0, 1, 0)},
    {"malloc_heap_realloc", ALLOCATES(3, 0, 2, 0)},
    {"malloc_heap_aligned_realloc", ALLOCATES(4, 0, 2, 0)},
    {"zalloc", ALLOCATES(1, 0, 0, 0)},
    {"aligned_zalloc malloc_heap_alloc", ALLOCATES(2, 0, 0, 0)},
    {"malloc_heap_aligned_alloc malloc_heap_aligned_zalloc", ALLOCATES(3, 0, 0, 0)},
    {"aligned_calloc malloc_heap_calloc", ALLOCATES(3, 2, 0, 0)},
    {"malloc_heap_aligned_calloc", ALLOCATES(4, 3, 0, 0)},
    {"malloc_heap_free_all", UNSEEN(RPMALLOC_FREE_ALL)},
    {NULL, {0}}};

static const struct nmt_function_family snmalloc[] = {
    {"rust_dealloc", FREES},
    {"rust_realloc", ALLOCATES(4, 0, 1, 0)},
    {"reallocarray", ALLOCATES(3, 2, 1, NMT_PROBE_FREES_ON_ZERO)},
    {"rust_alloc rust_alloc_zeroed", ALLOCATES(2, 0, 0, 0)},
    {"reallocarr", UNSEEN(REALLOCARR)},
    {NULL, {0}}};

/* The C library's own operator new just calls malloc, and is not probed. */
const struct nmt_function_family nmt_throwing_functions[] = {
    {"_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t "
     "_ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t "
     "_ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t tc_delete "
     "tc_deletearray tc_delete_sized tc_deletearray_sized tc_delete_nothrow "
     "tc_deletearray_nothrow tc_delete_aligned tc_deletearray_aligned tc_delete_aligned_nothrow "
     "tc_deletearray_aligned_nothrow tc_delete_sized_aligned tc_deletearray_sized_aligned",
     FREES},
    {"mi_new_realloc", ALLOCATES(2, 0, 1, 0)},
    {"mi_new_reallocn", ALLOCATES(3, 2, 1, 0)},
    {"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t "
     "_ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t "
     "tc_new tc_newarray mi_new mi_new_nothrow mi_new_aligned mi_new_aligned_nothrow "
     "tc_new_nothrow tc_newarray_nothrow tc_new_aligned tc_newarray_aligned "
     "tc_new_aligned_nothrow tc_newarray_aligned_nothrow",
     ALLOCATES(1, 0, 0, 0)},
    {"mi_new_n", ALLOCATES(2, 1, 0, 0)},
    {"mi_heap_alloc_new", ALLOCATES(2, 0, 0, 0)},
    {"mi_heap_alloc_new_n", ALLOCATES(3, 2, 0, 0)},
    {NULL, {0}}};

#define USUAL_SUSPECTS "alloc|memalign|dup|free|^new|^delete|expand"

const struct nmt_allocator_kind nmt_allocator_kinds[] = {
    {"jemalloc", NULL, none, NULL, "<jemalloc>: ", "^[a-z]+allocx"},
    {"tcmalloc", "tc_", none, "8tcmalloc", "src/tcmalloc.cc", USUAL_SUSPECTS},
    {"mimalloc", "mi_", mimalloc, "_mi_malloc_generic", "mimalloc: error: ", USUAL_SUSPECTS},
    {"rpmalloc", "rp", rpmalloc, "rpmalloc_", NULL,
     "^(aligned_|malloc_heap_\\w*)?([cmz]?alloc|realloc|free)(_sized|_aligned|_all)*$"},
    {"snmalloc", "sn_", snmalloc, "8snmalloc", "Failed to initialise snmalloc", USUAL_SUSPECTS},
    {"scudo", "scudo_", none, "5scudo", "Scudo ERROR: ", USUAL_SUSPECTS},
    {0}};

bool nmt_allocator_name_is_harmless(const char *name)
{
    /* The last is for Windows, and always fails here. */
    return g_regex_match_simple("^[ns]allocx$|(usable|good|malloc)_size$|stats|print|option|"
                                "^register_|_end_pointer$|^malloc_(set|info|iterate|(en|dis)able)|"
                                "^wdupenv_s$",
                                name, 0, 0);
}

const char *nmt_allocator_blind_spot(unsigned number)
{
    static const char *const warnings[] = {[MI_HEAP_DESTROY] = "mi_heap_destroy" STILL_LIVE,
                                           [MI_SUBPROC_DESTROY] = "mi_subproc_destroy" STILL_LIVE,
                                           [RPMALLOC_FREE_ALL] =
                                               "rpmalloc_heap_free_all" STILL_LIVE,
                                           [MI_REALPATH] = "mi_realpath" NOT_FOLLOWED,
                                           [MI_WCSDUP] = "mi_wcsdup" NOT_FOLLOWED,
                                           [MI_DUPENV] = "mi_dupenv_s" NOT_FOLLOWED,
                                           [REALLOCARR] = "reallocarr" NOT_FOLLOWED};

    return warnings[MIN(number, G_N_ELEMENTS(warnings) - 1)];
}
