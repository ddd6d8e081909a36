#include "heap/allocators.h"

#include <string.h>

#include "heap/allocator_tables.h"

#define MAX_NAMED_FUNCTIONS 5
#define MAX_PREFIXES 100
#define MAX_KINDS 16
#define HIDDEN_WARNING "without its symbols, so it cannot be traced"

/* Where an allocator is looked for even if nothing else shows which one it is. */
static const char *const jemalloc_prefixes[] = {"", "je_", "_rjem_", NULL};

struct search {
    const struct nmt_image *image;
    struct nmt_allocators *found;
    GHashTable *addresses;
    bool has_unknown; /* a malloc of a kind that we do not know */
};

static const struct nmt_symbol *symbol_at(const struct search *search, guint index)
{
    return &g_array_index(search->image->symbols, struct nmt_symbol, index);
}

static const struct nmt_symbol *lookup(const GArray *symbols, const char *prefix, const char *name)
{
    g_autofree char *full = g_strconcat(prefix, name, NULL);

    return nmt_symbols_named(symbols, full);
}

static const struct nmt_symbol *function(const struct search *search, const char *prefix,
                                         const char *name)
{
    return lookup(search->image->symbols, prefix, name);
}

static bool is_covered(const struct search *search, const struct nmt_symbol *symbol)
{
    return g_hash_table_contains(search->addresses, GSIZE_TO_POINTER(symbol->address));
}

G_GNUC_PRINTF(2, 3) static void warn(const struct search *search, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(search->found->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void add_families(const struct search *search, const char *prefix,
                         const struct nmt_function_family *family, bool may_not_return)
{
    for (; family->names; family++) {
        g_auto(GStrv) names = g_strsplit(family->names, " ", -1);

        for (char **name = names; *name; name++) {
            struct nmt_allocator_function added = {function(search, prefix, *name), family->meaning,
                                                   may_not_return};

            if (added.symbol &&
                g_hash_table_add(search->addresses, GSIZE_TO_POINTER(added.symbol->address)))
                g_array_append_val(search->found->functions, added);
        }
    }
}

static bool is_named(const struct search *search, const char *allocator)
{
    return g_ptr_array_find(search->found->names, allocator, NULL);
}

static void add_allocator(const struct search *search, const char *name, const char *prefix)
{
    if (!is_named(search, name))
        g_ptr_array_add(search->found->names, (void *)name);
    add_families(search, prefix, nmt_standard_functions, false);
}

static bool is_in_families(const struct nmt_function_family *family, const char *name,
                           unsigned action)
{
    size_t length = strlen(name);

    for (; length && family->names; family++)
        for (const char *at = family->names; (at = strstr(at, name)); at++)
            if ((at == family->names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
                return family->meaning.action == action;
    return false;
}

/* A linker keeps only the functions that are used, so any one will do. */
static const struct nmt_symbol *find_any(const struct search *search,
                                         const struct nmt_allocator_kind *kind, const char *prefix,
                                         unsigned action)
{
    size_t length = strlen(prefix);

    for (guint i = 0; i < search->image->symbols->len; i++) {
        const char *name = symbol_at(search, i)->name;

        if (strncmp(name, prefix, length) == 0 &&
            (is_in_families(nmt_standard_functions, name + length, action) ||
             is_in_families(kind->extras, name + length, action)))
            return symbol_at(search, i);
    }
    return NULL;
}

static bool has_message(const struct search *search, const struct nmt_allocator_kind *kind)
{
    return kind->message &&
           nmt_elf_file_find_text(search->image->file, (const char *[]){kind->message, NULL}) >= 0;
}

/* Other libraries have functions named sn_malloc and tc_malloc too. */
static bool is_genuine(const struct search *search, const struct nmt_allocator_kind *kind)
{
    for (guint i = 0; i < search->image->symbols->len; i++)
        if (strstr(symbol_at(search, i)->name, kind->inner_symbol))
            return true;
    return has_message(search, kind);
}

static void warn_of_strange_functions(const struct search *search,
                                      const struct nmt_allocator_kind *kind, const char *prefix)
{
    g_autoptr(GRegex) suspects = g_regex_new(kind->suspects, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < search->image->symbols->len; i++) {
        const struct nmt_symbol *symbol = symbol_at(search, i);

        if (!symbol->global || symbol->hidden || !g_str_has_prefix(symbol->name, prefix) ||
            is_covered(search, symbol) ||
            !g_regex_match(suspects, symbol->name + strlen(prefix), 0, NULL) ||
            nmt_allocator_name_is_harmless(symbol->name + strlen(prefix)) ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(symbol->address)))
            continue;
        if (g_hash_table_size(seen) > MAX_NAMED_FUNCTIONS) {
            g_string_append(list, " and more");
            break;
        }
        g_string_append_printf(list, "%s%.100s", list->len ? ", " : "", symbol->name);
    }
    if (!list->len)
        return;
    search->found->incomplete = true;
    warn(search,
         "%s exports functions of %s that nmtrace does not know, so blocks that they "
         "allocate or free may be miscounted: %s",
         search->image->name, kind->name, list->str);
}

static void add_kind(const struct search *search, const struct nmt_allocator_kind *kind,
                     const char *prefix)
{
    add_allocator(search, kind->name, prefix);
    add_families(search, prefix, kind->extras, false);
    add_families(search, "", nmt_throwing_functions, true);
    warn_of_strange_functions(search, kind, prefix);
    if (!find_any(search, kind, prefix, NMT_PROBE_FREE)) {
        search->found->incomplete = true;
        warn(search, "%s holds %s, but no function of it that frees; its blocks all count as live",
             search->image->name, kind->name);
    }
}

/* Any program may name functions foo_malloc and foo_mallocx, but hardly the rest of jemalloc's. */
static bool is_jemalloc_prefix(const struct search *search, const struct nmt_allocator_kind *kind,
                               const char *prefix)
{
    if (!function(search, prefix, "malloc") && !function(search, prefix, "sdallocx") &&
        !function(search, prefix, "dallocx"))
        return false;
    if (g_strv_contains(jemalloc_prefixes, prefix))
        return true;

    g_autoptr(GArray) variables = nmt_image_objects(search->image);
    return (function(search, prefix, "mallctl") || lookup(variables, prefix, "malloc_conf") ||
            lookup(variables, prefix, "malloc_message")) &&
           has_message(search, kind);
}

/* jemalloc can be built under any prefix; its own functions give it away. */
static void find_jemalloc(const struct search *search, const struct nmt_allocator_kind *kind)
{
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < search->image->symbols->len && g_hash_table_size(tried) < MAX_PREFIXES;
         i++) {
        const char *name = symbol_at(search, i)->name;

        if (!g_str_has_suffix(name, "mallctl") && !g_str_has_suffix(name, "mallocx"))
            continue;
        g_autofree char *prefix = g_strndup(name, strlen(name) - strlen("mallctl"));
        if (g_hash_table_add(tried, g_strdup(prefix)) && is_jemalloc_prefix(search, kind, prefix))
            add_kind(search, kind, prefix);
    }
}

/* It may do anything, such as throw or switch stacks, so it gets no return probes. */
static void add_unknown(struct search *search, const char *prefix,
                        const struct nmt_symbol *allocates)
{
    if (!is_covered(search, allocates)) {
        search->has_unknown = true;
        warn(search,
             "%s has a malloc of its own that nmtrace does not know (%s); only calls under the "
             "standard names are traced",
             search->image->name, allocates->name);
        add_families(search, "", nmt_throwing_functions, true);
    }
    add_families(search, prefix, nmt_standard_functions, true);
}

static void find_prefixed(struct search *search, const struct nmt_allocator_kind *kind)
{
    const struct nmt_symbol *allocates = find_any(search, kind, kind->prefix, NMT_PROBE_ALLOCATE);

    if (allocates && is_genuine(search, kind)) {
        add_kind(search, kind, kind->prefix);
    } else if (allocates && (function(search, kind->prefix, "malloc") ||
                             find_any(search, kind, kind->prefix, NMT_PROBE_FREE))) {
        add_unknown(search, kind->prefix, allocates);
        add_families(search, kind->prefix, kind->extras, true);
    }
}

static void find_c_library(const struct search *search)
{
    const struct nmt_symbol *malloc = function(search, "", "malloc");
    const struct nmt_symbol *glibc_alias = function(search, "__libc_", "malloc");

    if (!malloc || is_covered(search, malloc))
        return;
    if (glibc_alias && glibc_alias->address == malloc->address)
        add_allocator(search, "glibc", "");
    else if (search->image->is_musl)
        add_allocator(search, "musl", "");
}

static void warn_of_hidden(const struct search *search)
{
    const char *messages[MAX_KINDS] = {0};
    const char *owners[MAX_KINDS] = {0};
    size_t count = 0;

    for (const struct nmt_allocator_kind *kind = nmt_allocator_kinds; kind->name; kind++) {
        if (kind->message && !is_named(search, kind->name)) {
            owners[count] = kind->name;
            messages[count++] = kind->message;
        }
    }
    int index = nmt_elf_file_find_text(search->image->file, messages);
    /* A file with nmtrace's own code in it has all these messages, and this warning too. */
    if (index < 0 ||
        nmt_elf_file_find_text(search->image->file, (const char *[]){HIDDEN_WARNING, NULL}) >= 0)
        return;
    search->found->incomplete = true;
    warn(search,
         "%s seems to hold %s " HIDDEN_WARNING " and its memory shows "
         "only as mappings; install the debug file or use --level pages",
         search->image->name, owners[index]);
}

struct nmt_allocators nmt_allocators_find(const struct nmt_image *image)
{
    struct nmt_allocators found = {
        .functions = g_array_new(FALSE, FALSE, sizeof(struct nmt_allocator_function)),
        .names = g_ptr_array_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    struct search search = {.image = image, .found = &found, .addresses = addresses};

    /* Older dynamic linkers export a small malloc of their own, which they use before libc's. */
    if (g_str_has_prefix(image->name, "ld-linux") || g_str_has_prefix(image->name, "ld-2."))
        return found;
    for (const struct nmt_allocator_kind *kind = nmt_allocator_kinds; kind->name; kind++) {
        if (kind->prefix)
            find_prefixed(&search, kind);
        else
            find_jemalloc(&search, kind);
    }
    find_c_library(&search);
    for (const char *const *prefix = jemalloc_prefixes; *prefix; prefix++) {
        const struct nmt_symbol *malloc = function(&search, *prefix, "malloc");

        if (malloc)
            add_unknown(&search, *prefix, malloc);
    }
    /* That malloc is likely the allocator whose message this would find. */
    if (!search.has_unknown)
        warn_of_hidden(&search);
    return found;
}

void nmt_allocators_clear(struct nmt_allocators *allocators)
{
    g_array_unref(allocators->functions);
    g_ptr_array_unref(allocators->names);
    g_ptr_array_unref(allocators->warnings);
}
