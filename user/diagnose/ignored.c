#include "diagnose/ignored.h"

#include <fnmatch.h>

#include "binary/symbols.h"

struct nmt_ignored {
    const GPtrArray *globs;
    bool *has_matched;
    GHashTable *functions; /* whether each matches, by the address of its name */
};

nmt_ignored_t *nmt_ignored_new(const GPtrArray *globs)
{
    nmt_ignored_t *ignored = g_new(nmt_ignored_t, 1);

    *ignored = (nmt_ignored_t){globs, g_new0(bool, globs->len + 1), g_hash_table_new(NULL, NULL)};
    return ignored;
}

void nmt_ignored_free(nmt_ignored_t *ignored)
{
    g_hash_table_unref(ignored->functions);
    g_free(ignored->has_matched);
    g_free(ignored);
}

bool nmt_ignores_name(nmt_ignored_t *ignored, const char *name)
{
    bool matches = false;

    for (guint i = 0; ignored && name && i < ignored->globs->len; i++) {
        const char *glob = ignored->globs->pdata[i];

        /* "operator new[]" matches itself, although it reads as a glob. */
        if (g_str_equal(glob, name) || fnmatch(glob, name, 0) == 0)
            matches = ignored->has_matched[i] = true;
    }
    return matches;
}

static bool ignores_function(nmt_ignored_t *ignored, const char *function)
{
    void *matches;

    if (!g_hash_table_lookup_extended(ignored->functions, function, NULL, &matches)) {
        g_autofree char *bare = nmt_symbol_bare_name(function);

        matches =
            GINT_TO_POINTER(nmt_ignores_name(ignored, bare) || nmt_ignores_name(ignored, function));
        g_hash_table_insert(ignored->functions, (void *)function, matches);
    }
    return matches;
}

bool nmt_ignores_site(nmt_ignored_t *ignored, const struct nmt_process_info *process,
                      const struct nmt_site_info *site, uint32_t own_depth)
{
    bool is_past_wrappers = !site->owner_ref;
    bool matches = nmt_ignores_name(ignored, site->type);

    for (uint32_t depth = 0; ignored && ignored->globs->len && depth < site->frame_count; depth++) {
        const struct nmt_frame_info *frame = nmt_site_frame(process, site, depth);
        const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

        is_past_wrappers |= frame->module_ref == site->owner_ref || depth == own_depth;
        matches |= frame->function && ignores_function(ignored, frame->function);
        if (module && is_past_wrappers && depth <= own_depth)
            matches |=
                nmt_ignores_name(ignored, module->name) || nmt_ignores_name(ignored, module->path);
    }
    return matches;
}

bool nmt_ignored_has_matched(const nmt_ignored_t *ignored, guint index)
{
    return ignored->has_matched[index];
}
