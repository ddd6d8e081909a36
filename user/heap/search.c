#include "heap/search.h"

#include <string.h>

#include "heap/standard.h"

#define MAX_NAMED_FUNCTIONS 5
#define MAX_ALLOCATORS 16
/* A function with a warning is numbered by its allocator, and its place among those extras. */
#define MAX_EXTRAS 256
#define HIDDEN_WARNING "without its symbols, so it cannot be traced"

static const struct nmt_symbol *symbol_at(const struct nmt_allocator_search *search, guint index)
{
    return &g_array_index(search->image->symbols, struct nmt_symbol, index);
}

const struct nmt_symbol *nmt_search_function(const struct nmt_allocator_search *search,
                                             const char *prefix, const char *name)
{
    g_autofree char *full = g_strconcat(prefix, name, NULL);

    return nmt_symbols_named(search->image->symbols, full);
}

static bool is_covered(const struct nmt_allocator_search *search, const struct nmt_symbol *symbol)
{
    return g_hash_table_contains(search->addresses, GSIZE_TO_POINTER(symbol->address));
}

G_GNUC_PRINTF(2, 3)
static void warn(const struct nmt_allocator_search *search, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(search->found->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static uint16_t number_of(const struct nmt_function_family *wanted)
{
    for (unsigned i = 0; nmt_allocators[i]; i++)
        for (unsigned k = 0; nmt_allocators[i]->extras && nmt_allocators[i]->extras[k].names; k++)
            if (&nmt_allocators[i]->extras[k] == wanted)
                return (uint16_t)(i * MAX_EXTRAS + k);
    g_assert_not_reached();
}

const char *nmt_search_warning_for_call(unsigned number)
{
    return nmt_allocators[number / MAX_EXTRAS]->extras[number % MAX_EXTRAS].warning;
}

static void add_families(const struct nmt_allocator_search *search, const char *prefix,
                         const struct nmt_function_family *family, bool may_not_return)
{
    for (; family && family->names; family++) {
        g_auto(GStrv) names = g_strsplit(family->names, " ", -1);

        for (char **name = names; *name; name++) {
            struct nmt_allocator_function added = {nmt_search_function(search, prefix, *name),
                                                   family->meaning, may_not_return};

            if (family->warning)
                added.meaning.syscall = number_of(family);
            if (added.symbol &&
                g_hash_table_add(search->addresses, GSIZE_TO_POINTER(added.symbol->address)))
                g_array_append_val(search->found->functions, added);
        }
    }
}

static bool is_named(const struct nmt_allocator_search *search, const char *allocator)
{
    return g_ptr_array_find(search->found->names, allocator, NULL);
}

static void add_allocator(const struct nmt_allocator_search *search, const char *name,
                          const char *prefix)
{
    if (!is_named(search, name))
        g_ptr_array_add(search->found->names, (void *)name);
    add_families(search, prefix, nmt_standard_functions, false);
}

static bool is_in_families(const struct nmt_function_family *family, const char *name,
                           unsigned action)
{
    size_t length = strlen(name);

    for (; length && family && family->names; family++)
        for (const char *at = family->names; (at = strstr(at, name)); at++)
            if ((at == family->names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
                return family->meaning.action == action;
    return false;
}

/* A linker keeps only the functions that are used, so any one will do. */
static const struct nmt_symbol *find_any(const struct nmt_allocator_search *search,
                                         const struct nmt_allocator *allocator, const char *prefix,
                                         unsigned action)
{
    size_t length = strlen(prefix);

    for (guint i = 0; i < search->image->symbols->len; i++) {
        const char *name = symbol_at(search, i)->name;

        if (strncmp(name, prefix, length) == 0 &&
            (is_in_families(nmt_standard_functions, name + length, action) ||
             is_in_families(allocator->extras, name + length, action)))
            return symbol_at(search, i);
    }
    return NULL;
}

bool nmt_search_has_message(const struct nmt_allocator_search *search,
                            const struct nmt_allocator *allocator)
{
    return allocator->message &&
           nmt_elf_file_find_text(search->image->file,
                                  (const char *[]){allocator->message, NULL}) >= 0;
}

/* Other libraries have functions named sn_malloc and tc_malloc too. */
static bool is_genuine(const struct nmt_allocator_search *search,
                       const struct nmt_allocator *allocator)
{
    for (guint i = 0; i < search->image->symbols->len; i++)
        if (strstr(symbol_at(search, i)->name, allocator->inner_symbol))
            return true;
    return nmt_search_has_message(search, allocator);
}

static void warn_of_unknown_functions(const struct nmt_allocator_search *search,
                                      const struct nmt_allocator *allocator, const char *prefix)
{
    g_autoptr(GRegex) suspects = g_regex_new(allocator->suspects, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < search->image->symbols->len; i++) {
        const struct nmt_symbol *symbol = symbol_at(search, i);

        if (!symbol->global || symbol->hidden || !g_str_has_prefix(symbol->name, prefix) ||
            is_covered(search, symbol) ||
            !g_regex_match(suspects, symbol->name + strlen(prefix), 0, NULL) ||
            nmt_standard_name_is_harmless(symbol->name + strlen(prefix)) ||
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
         search->image->name, allocator->name, list->str);
}

void nmt_search_add(const struct nmt_allocator_search *search,
                    const struct nmt_allocator *allocator, const char *prefix)
{
    add_allocator(search, allocator->name, prefix);
    add_families(search, prefix, allocator->extras, false);
    add_families(search, "", nmt_standard_operators, true);
    add_families(search, prefix, allocator->throwing, true);
    warn_of_unknown_functions(search, allocator, prefix);
    if (!find_any(search, allocator, prefix, NMT_PROBE_FREE)) {
        search->found->incomplete = true;
        warn(search, "%s holds %s, but no function of it that frees; its blocks all count as live",
             search->image->name, allocator->name);
    }
}

/* It may do anything, such as throw or switch stacks, so it gets no return probes. */
static void add_unknown(struct nmt_allocator_search *search, const char *prefix,
                        const struct nmt_symbol *allocates)
{
    if (!is_covered(search, allocates)) {
        search->has_unknown = true;
        warn(search,
             "%s has a malloc of its own that nmtrace does not know (%s); only calls under the "
             "standard names are traced",
             search->image->name, allocates->name);
        add_families(search, "", nmt_standard_operators, true);
    }
    add_families(search, prefix, nmt_standard_functions, true);
}

static void find_prefixed(struct nmt_allocator_search *search,
                          const struct nmt_allocator *allocator)
{
    const struct nmt_symbol *allocates =
        find_any(search, allocator, allocator->prefix, NMT_PROBE_ALLOCATE);

    if (allocates && is_genuine(search, allocator)) {
        nmt_search_add(search, allocator, allocator->prefix);
    } else if (allocates && (nmt_search_function(search, allocator->prefix, "malloc") ||
                             find_any(search, allocator, allocator->prefix, NMT_PROBE_FREE))) {
        add_unknown(search, allocator->prefix, allocates);
        add_families(search, allocator->prefix, allocator->extras, true);
        add_families(search, allocator->prefix, allocator->throwing, true);
    }
}

void nmt_search_add_c_library(const struct nmt_allocator_search *search,
                              const struct nmt_allocator *allocator)
{
    const struct nmt_symbol *malloc = nmt_search_function(search, "", "malloc");

    if (malloc && !is_covered(search, malloc))
        add_allocator(search, allocator->name, "");
}

static void find_unknown(struct nmt_allocator_search *search, const char *prefix)
{
    const struct nmt_symbol *malloc = nmt_search_function(search, prefix, "malloc");

    if (malloc)
        add_unknown(search, prefix, malloc);
}

static void warn_of_hidden(const struct nmt_allocator_search *search)
{
    const char *messages[MAX_ALLOCATORS] = {0};
    const char *owners[MAX_ALLOCATORS] = {0};
    size_t count = 0;

    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++) {
        if ((*next)->message && !is_named(search, (*next)->name) &&
            !((*next)->is_unused_in && (*next)->is_unused_in(search->image->symbols))) {
            g_assert(count + 1 < MAX_ALLOCATORS);
            owners[count] = (*next)->name;
            messages[count++] = (*next)->message;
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

struct nmt_found_allocators nmt_search_allocators(const struct nmt_image *image)
{
    struct nmt_found_allocators found = {
        .functions = g_array_new(FALSE, FALSE, sizeof(struct nmt_allocator_function)),
        .names = g_ptr_array_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    struct nmt_allocator_search search = {.image = image, .found = &found, .addresses = addresses};

    /* Older dynamic linkers export a small malloc of their own, which they use before libc's. */
    if (g_str_has_prefix(image->name, "ld-linux") || g_str_has_prefix(image->name, "ld-2."))
        return found;
    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++)
        ((*next)->find ? (*next)->find : find_prefixed)(&search, *next);
    find_unknown(&search, "");
    for (const struct nmt_allocator *const *next = nmt_allocators; *next; next++)
        for (const char *const *prefix = (*next)->usual_prefixes; prefix && *prefix; prefix++)
            find_unknown(&search, *prefix);
    /* That malloc is likely the allocator whose message this would find. */
    if (!search.has_unknown)
        warn_of_hidden(&search);
    return found;
}

void nmt_found_allocators_clear(struct nmt_found_allocators *allocators)
{
    g_array_unref(allocators->functions);
    g_ptr_array_unref(allocators->names);
    g_ptr_array_unref(allocators->warnings);
}
