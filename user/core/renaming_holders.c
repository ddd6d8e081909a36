#include "core/renaming_holders.h"

#include "base/arithmetic.h"
#include "binary/types.h"
#include "census/classes.h"
#include "snapshot/census_merge.h"

#define OFFSET_MARK "+0x"

struct root {
    uint32_t module_ref; /* 0 if the holder has a name, or its module cannot be told */
    uint64_t address;
    const char *rest; /* of the holder */
};

/* Of one module; read when they are first needed. */
struct variables {
    GArray *symbols;
    struct nmt_types *types;
};

/* By name: a module's ref, or 0 where different builds have that name. */
static GHashTable *index_modules(const struct nmt_process_info *process)
{
    GHashTable *refs = g_hash_table_new(g_str_hash, g_str_equal);

    for (uint32_t ref = 1; ref <= process->modules->len; ref++) {
        const struct nmt_module_info *module = nmt_process_module(process, ref);
        void *first = NULL;

        if (!g_hash_table_lookup_extended(refs, module->name, NULL, &first))
            first = GUINT_TO_POINTER(ref);
        else if (first && g_strcmp0(nmt_process_module(process, GPOINTER_TO_UINT(first))->build_id,
                                    module->build_id) != 0)
            first = NULL;
        g_hash_table_insert(refs, (char *)module->name, first);
    }
    return refs;
}

static struct root root_of(GHashTable *modules, const char *holder)
{
    size_t length = nmt_holder_root_length(holder);
    const char *mark = holder ? g_strrstr_len(holder, (gssize)length, OFFSET_MARK) : NULL;

    if (!mark)
        return (struct root){0};
    g_autofree char *name = g_strndup(holder, (size_t)(mark - holder));
    char *rest;
    uint64_t address = g_ascii_strtoull(mark + strlen(OFFSET_MARK), &rest, 16);

    if (rest != holder + length)
        return (struct root){0};
    return (struct root){GPOINTER_TO_UINT(g_hash_table_lookup(modules, name)), address, rest};
}

static struct nmt_census_group *group_at(const struct nmt_process_info *process, guint index)
{
    return &g_array_index(process->census.groups, struct nmt_census_group, index);
}

uint32_t *nmt_renaming_count_holders(const struct nmt_process_info *process)
{
    uint32_t *counts = g_new0(uint32_t, process->modules->len + 1);
    g_autoptr(GHashTable) modules = index_modules(process);

    for (guint i = 0; i < process->census.groups->len; i++) {
        struct root root = root_of(modules, group_at(process, i)->holder);

        if (root.module_ref)
            counts[root.module_ref - 1]++;
    }
    return counts;
}

static void append_name(GString *text, const struct nmt_symbol *symbol)
{
    g_autofree char *name = nmt_class_name_shorten(nmt_symbol_demangle(symbol->name, false));

    g_string_append(text, name);
}

/* Only those that the first pointer and the last have in common. */
static void append_members(GString *text, const struct nmt_types *types,
                           const struct nmt_symbol *symbol, uint64_t first, uint64_t last)
{
    struct nmt_type type = nmt_types_of_variable(types, symbol->address);
    g_autoptr(GString) of_first = g_string_new(NULL);
    g_autoptr(GString) of_last = g_string_new(NULL);

    nmt_types_follow(types, type, first - symbol->address, of_first);
    nmt_types_follow(types, type, last - symbol->address, of_last);
    if (g_string_equal(of_first, of_last))
        g_string_append(text, of_first->str);
}

static bool has_third(const struct nmt_symbol *first, const struct nmt_symbol *last)
{
    for (const struct nmt_symbol *other = first + 1; other < last; other++)
        if (other->address != last->address && other->size >= sizeof(uint64_t))
            return true;
    return false;
}

/* Without symbols, neighbours that hold like blocks passed for one variable. NULL if it is none. */
static char *name_of(const struct variables *variables, struct root root, uint64_t span)
{
    uint64_t end = root.address + nmt_excess(span, sizeof(uint64_t));
    const struct nmt_symbol *first = nmt_symbols_at(variables->symbols, root.address);
    const struct nmt_symbol *last = nmt_symbols_at(variables->symbols, end);

    if (!first || !last)
        return NULL;
    GString *text = g_string_new(NULL);

    append_name(text, first);
    if (first != last)
        append_name(g_string_append(text, has_third(first, last) ? "|…|" : "|"), last);
    else if (variables->types && span)
        append_members(text, variables->types, first, root.address, end);
    return g_string_free(g_string_append(text, root.rest), FALSE);
}

static void load(struct variables *variables, struct nmt_image *image)
{
    if (variables->symbols)
        return;
    *variables = (struct variables){nmt_image_objects(image), nmt_types_new(image)};
    nmt_symbols_seal(variables->symbols);
}

void nmt_renaming_name_holders(struct nmt_process_info *process, struct nmt_image *const *images)
{
    g_autoptr(GHashTable) modules = index_modules(process);
    g_autofree struct variables *variables = g_new0(struct variables, process->modules->len + 1);
    bool has_named = false;
    bool lacks_spans = false;

    for (guint i = 0; i < process->census.groups->len; i++) {
        struct nmt_census_group *group = group_at(process, i);
        struct root root = root_of(modules, group->holder);

        if (!root.module_ref || !images[root.module_ref - 1])
            continue;
        load(&variables[root.module_ref - 1], images[root.module_ref - 1]);
        g_autofree char *name = name_of(&variables[root.module_ref - 1], root, group->root_span);
        if (!name)
            continue;
        has_named = true;
        lacks_spans |= !group->root_span;
        group->holder = nmt_snapshot_string(process->strings, name);
        group->root_span = 0;
    }
    for (guint i = 0; i < process->modules->len; i++) {
        g_clear_pointer(&variables[i].symbols, g_array_unref);
        nmt_types_free(variables[i].types);
    }
    if (has_named)
        nmt_census_merge_alike(&process->census);
    if (lacks_spans)
        nmt_process_info_warn(process, "this older snapshot does not say where a global ends, so a "
                                       "holder's name may also stand for the variables after it");
}
