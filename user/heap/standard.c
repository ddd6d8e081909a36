#include "heap/standard.h"

const struct nmt_function_family nmt_standard_functions[] = {
    {"free cfree free_sized free_aligned_sized dallocx sdallocx", NMT_FREES(1)},
    {"realloc", NMT_ALLOCATES(2, 0, 1, NMT_PROBE_FREES_ON_ZERO)},
    {"reallocf", NMT_ALLOCATES(2, 0, 1, NMT_PROBE_FREES_ON_FAILURE)},
    {"rallocx", NMT_ALLOCATES(2, 0, 1, 0)},
    {"xallocx", NMT_ALLOCATES(2, 0, 1, NMT_PROBE_RESIZES_IN_PLACE)},
    {"malloc valloc pvalloc mallocx malloc_skip_new_handler", NMT_ALLOCATES(1, 0, 0, 0)},
    {"calloc", NMT_ALLOCATES(2, 1, 0, 0)},
    {"memalign aligned_alloc", NMT_ALLOCATES(2, 0, 0, 0)},
    {"posix_memalign", NMT_ALLOCATES(3, 0, 0, NMT_PROBE_RESULT_IN_FIRST)},
    {0}};

const struct nmt_function_family nmt_standard_operators[] = {
    {"_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t "
     "_ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t "
     "_ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t",
     NMT_FREES(1)},
    {"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t "
     "_ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t",
     NMT_ALLOCATES(1, 0, 0, 0)},
    {0}};

bool nmt_standard_name_is_harmless(const char *name)
{
    /* The last is for Windows, and always fails here. */
    return g_regex_match_simple("^[ns]allocx$|(usable|good|malloc)_size$|stats|print|option|"
                                "^register_|_end_pointer$|^malloc_(set|info|iterate|(en|dis)able)|"
                                "^wdupenv_s$",
                                name, 0, 0);
}
