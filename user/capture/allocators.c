#include "capture/allocators.h"

#include <string.h>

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

struct family {
    const char *names; /* without the allocator's prefix */
    union nmt_probe_cookie meaning;
};

static const struct family standard[] = {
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

static const struct family mimalloc[] = {
    {"free_size free_size_aligned free_aligned", FREES},
    {"rezalloc expand _expand realloc_aligned realloc_aligned_at rezalloc_aligned "
     "rezalloc_aligned_at",
     ALLOCATES(2, 0, 1, 0)},
    {"reallocn reallocarray recalloc recalloc_aligned recalloc_aligned_at aligned_recalloc "
     "aligned_offset_recalloc",
     ALLOCATES(3, 2, 1, 0)},
    {"heap_realloc heap_rezalloc heap_realloc_aligned heap_realloc_aligned_at "
     "heap_rezalloc_aligned "
     "heap_rezalloc_aligned_at",
     ALLOCATES(3, 0, 2, 0)},
    {"heap_reallocf", ALLOCATES(3, 0, 2, NMT_PROBE_FREES_ON_FAILURE)},
    {"heap_reallocn heap_recalloc heap_recalloc_aligned heap_recalloc_aligned_at",
     ALLOCATES(4, 3, 2, 0)},
    {"zalloc malloc_small zalloc_small malloc_aligned malloc_aligned_at zalloc_aligned "
     "zalloc_aligned_at",
     ALLOCATES(1, 0, 0, 0)},
    {"mallocn calloc_aligned calloc_aligned_at", ALLOCATES(2, 1, 0, 0)},
    {"heap_malloc heap_zalloc heap_malloc_small heap_malloc_aligned heap_malloc_aligned_at "
     "heap_zalloc_aligned heap_zalloc_aligned_at",
     ALLOCATES(2, 0, 0, 0)},
    {"heap_calloc heap_mallocn heap_calloc_aligned heap_calloc_aligned_at", ALLOCATES(3, 2, 0, 0)},
    {"heap_destroy", {.action = NMT_PROBE_BULK_FREE}},
    {NULL, {0}}};

/* These run the new-handler and throw. The C library's own operator new just calls malloc. */
static const struct family throwing[] = {
    {"_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t "
     "_ZdlPvSt11align_val_t "
     "_ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t "
     "_ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t tc_delete "
     "tc_deletearray "
     "tc_delete_sized tc_deletearray_sized",
     FREES},
    {"mi_new_realloc", ALLOCATES(2, 0, 1, 0)},
    {"mi_new_reallocn", ALLOCATES(3, 2, 1, 0)},
    {"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t "
     "_ZnamSt11align_val_t "
     "_ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t tc_new tc_newarray "
     "mi_new "
     "mi_new_nothrow mi_new_aligned mi_new_aligned_nothrow",
     ALLOCATES(1, 0, 0, 0)},
    {"mi_new_n", ALLOCATES(2, 1, 0, 0)},
    {"mi_heap_alloc_new", ALLOCATES(2, 0, 0, 0)},
    {"mi_heap_alloc_new_n", ALLOCATES(3, 2, 0, 0)},
    {NULL, {0}}};

static const char *const signatures[] = {"<jemalloc>: ", "src/tcmalloc.cc",
                                         "mimalloc: error: ", NULL};
static const char *const signature_owners[] = {"jemalloc", "tcmalloc", "mimalloc"};

struct search {
    const struct nmt_image *image;
    struct nmt_allocators *found;
    GHashTable *addresses;
};

static const struct nmt_symbol *lookup(const struct search *search, const char *prefix,
                                       const char *name)
{
    g_autofree char *full = g_strconcat(prefix, name, NULL);

    return nmt_symbols_named(search->image->symbols, full);
}

static void add_families(const struct search *search, const char *prefix,
                         const struct family *family, bool may_not_return)
{
    for (; family->names; family++) {
        g_auto(GStrv) names = g_strsplit(family->names, " ", -1);

        for (char **name = names; *name; name++) {
            struct nmt_allocator_function function = {lookup(search, prefix, *name),
                                                      family->meaning, may_not_return};

            if (function.symbol &&
                g_hash_table_add(search->addresses, GSIZE_TO_POINTER(function.symbol->address)))
                g_array_append_val(search->found->functions, function);
        }
    }
}

static void add_allocator(const struct search *search, const char *name, const char *prefix)
{
    if (!g_ptr_array_find(search->found->names, name, NULL))
        g_ptr_array_add(search->found->names, (void *)name);
    add_families(search, prefix, standard, false);
}

/* jemalloc can be built under any prefix; its own functions give it away. */
static void find_jemalloc(const struct search *search)
{
    const GArray *symbols = search->image->symbols;

    for (guint i = 0; i < symbols->len; i++) {
        const char *name = g_array_index(symbols, struct nmt_symbol, i).name;
        const char *mark = strstr(name, "mall");

        if (!mark || (!g_str_equal(mark, "mallctl") && !g_str_equal(mark, "mallocx")))
            continue;
        g_autofree char *prefix = g_strndup(name, (size_t)(mark - name));
        if (lookup(search, prefix, "malloc") || lookup(search, prefix, "sdallocx") ||
            lookup(search, prefix, "dallocx"))
            add_allocator(search, "jemalloc", prefix);
    }
}

static bool are_aliases(const struct search *search, const char *one, const char *other)
{
    const struct nmt_symbol *a = lookup(search, "", one);
    const struct nmt_symbol *b = lookup(search, "", other);

    return a && b && a->address == b->address;
}

static void find_replacements(const struct search *search)
{
    find_jemalloc(search);
    if (lookup(search, "tc_", "malloc") && lookup(search, "tc_", "new"))
        add_allocator(search, "tcmalloc", "tc_");
    if (lookup(search, "mi_", "malloc") &&
        (lookup(search, "mi_", "heap_malloc") || lookup(search, "_mi_", "malloc_generic"))) {
        add_allocator(search, "mimalloc", "mi_");
        add_families(search, "mi_", mimalloc, false);
    }
    if (search->found->names->len)
        add_families(search, "", throwing, true);
}

static bool is_covered(const struct search *search, const struct nmt_symbol *symbol)
{
    return g_hash_table_contains(search->addresses, GSIZE_TO_POINTER(symbol->address));
}

static void find_others(const struct search *search)
{
    static const char *const usual_prefixes[] = {"", "je_", "_rjem_", "tc_", "mi_"};
    const struct nmt_symbol *malloc = lookup(search, "", "malloc");

    if (malloc && !is_covered(search, malloc) && are_aliases(search, "malloc", "__libc_malloc"))
        add_allocator(search, "glibc", "");
    else if (malloc && !is_covered(search, malloc) && search->image->is_musl)
        add_allocator(search, "musl", "");

    for (size_t i = 0; i < G_N_ELEMENTS(usual_prefixes); i++) {
        malloc = lookup(search, usual_prefixes[i], "malloc");
        if (!malloc)
            continue;
        if (!is_covered(search, malloc)) {
            search->found->has_unknown = true;
            add_families(search, "", throwing, true);
        }
        add_families(search, usual_prefixes[i], standard, true);
    }
}

struct nmt_allocators nmt_allocators_find(const struct nmt_image *image)
{
    struct nmt_allocators found = {
        .functions = g_array_new(FALSE, FALSE, sizeof(struct nmt_allocator_function)),
        .names = g_ptr_array_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    struct search search = {image, &found, addresses};

    /* Older dynamic linkers export a small malloc of their own, which they use before libc's. */
    if (g_str_has_prefix(image->name, "ld-linux") || g_str_has_prefix(image->name, "ld-2."))
        return found;
    find_replacements(&search);
    bool replaced = found.names->len;
    find_others(&search);
    int signature =
        replaced || found.has_unknown ? -1 : nmt_elf_file_find_text(image->file, signatures);
    found.hidden = signature < 0 ? NULL : signature_owners[signature];
    if (found.has_unknown)
        g_ptr_array_add(
            found.warnings,
            g_strdup_printf("%s has a malloc of its own that nmtrace does not know; only calls "
                            "under the standard names are traced",
                            image->name));
    if (found.hidden)
        g_ptr_array_add(
            found.warnings,
            g_strdup_printf(
                "%s seems to hold %s without its symbols, so it cannot be traced and its "
                "memory shows only as mappings; install the debug file or use --level pages",
                image->name, found.hidden));
    return found;
}

void nmt_allocators_clear(struct nmt_allocators *allocators)
{
    g_array_unref(allocators->functions);
    g_ptr_array_unref(allocators->names);
    g_ptr_array_unref(allocators->warnings);
}
