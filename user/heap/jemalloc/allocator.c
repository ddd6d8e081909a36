/* jemalloc, which can be built under any prefix; its own functions give it away. */
#include <string.h>

#include "heap/jemalloc/reader.h"
#include "heap/search.h"

#define MAX_PREFIXES 100

static const char *const usual_prefixes[] = {"je_", "_rjem_", NULL};

static bool has_variable(const GArray *variables, const char *prefix, const char *name)
{
    g_autofree char *full = g_strconcat(prefix, name, NULL);

    return nmt_symbols_named(variables, full);
}

/* Any program may name functions foo_malloc and foo_mallocx, but hardly the rest of jemalloc's. */
static bool is_its_prefix(const struct nmt_allocator_search *search,
                          const struct nmt_allocator *jemalloc, const char *prefix)
{
    if (!nmt_search_function(search, prefix, "malloc") &&
        !nmt_search_function(search, prefix, "sdallocx") &&
        !nmt_search_function(search, prefix, "dallocx"))
        return false;
    if (!*prefix || g_strv_contains(usual_prefixes, prefix))
        return true;

    g_autoptr(GArray) variables = nmt_image_objects(search->image);
    return (nmt_search_function(search, prefix, "mallctl") ||
            has_variable(variables, prefix, "malloc_conf") ||
            has_variable(variables, prefix, "malloc_message")) &&
           nmt_search_has_message(search, jemalloc);
}

static void find(struct nmt_allocator_search *search, const struct nmt_allocator *jemalloc)
{
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const GArray *symbols = search->image->symbols;

    for (guint i = 0; i < symbols->len && g_hash_table_size(tried) < MAX_PREFIXES; i++) {
        const char *name = g_array_index(symbols, struct nmt_symbol, i).name;

        if (!g_str_has_suffix(name, "mallctl") && !g_str_has_suffix(name, "mallocx"))
            continue;
        g_autofree char *prefix = g_strndup(name, strlen(name) - strlen("mallctl"));
        if (g_hash_table_add(tried, g_strdup(prefix)) && is_its_prefix(search, jemalloc, prefix))
            nmt_search_add(search, jemalloc, prefix);
    }
}

const struct nmt_allocator nmt_jemalloc_allocator = {
    .name = "jemalloc",
    .message = "<jemalloc>: ",
    .suspects = "^[a-z]+allocx",
    .find = find,
    .usual_prefixes = usual_prefixes,
    .tunings = (const char *const[]){"dirty_decay_ms:0", "background_thread:true", NULL},
    .read = nmt_jemalloc_read};
