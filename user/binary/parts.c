#include "binary/parts.h"

#include <string.h>

#define MAX_DISTANCE ((1 << 29) - 1)
#define MAX_NAME_BYTES 4096

/* The functions that have one name. Static ones may be in several source files. */
struct namesakes {
    const struct nmt_symbol *global;
    const struct nmt_symbol *local;
    bool has_other_locals;
    const struct nmt_symbol *latest; /* of the local ones, as far as the files have been read */
};

size_t nmt_parts_function_length(const char *name)
{
    static const char *const marks[] = {".cold", ".eh", ".__part"};
    size_t length = strnlen(name, MAX_NAME_BYTES);
    const char *dot = length < MAX_NAME_BYTES ? memrchr(name, '.', length) : NULL;

    if (!dot)
        return 0;
    if (dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        length = (size_t)(dot - name);
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        size_t mark = strlen(marks[i]);

        if (length > mark && memcmp(name + length - mark, marks[i], mark) == 0)
            return length - mark;
    }
    return 0;
}

static struct nmt_symbol *symbol_at(const GArray *symbols, guint index)
{
    return &g_array_index(symbols, struct nmt_symbol, index);
}

static char *function_name(const struct nmt_symbol *part)
{
    size_t length = part->global ? 0 : nmt_parts_function_length(part->name);

    return length ? g_strndup(part->name, length) : NULL;
}

static struct namesakes *namesakes_of(GHashTable *by_name, const struct nmt_symbol *function)
{
    return strnlen(function->name, MAX_NAME_BYTES) < MAX_NAME_BYTES
               ? g_hash_table_lookup(by_name, function->name)
               : NULL;
}

static void count_namesakes(GHashTable *by_name, const GArray *symbols)
{
    for (guint i = 0; i < symbols->len; i++) {
        const struct nmt_symbol *function = symbol_at(symbols, i);
        struct namesakes *namesakes = namesakes_of(by_name, function);

        if (namesakes && function->global) {
            namesakes->global = function;
        } else if (namesakes) {
            namesakes->has_other_locals |=
                namesakes->local && namesakes->local->address != function->address;
            namesakes->local = function;
        }
    }
}

/* A linker makes a hidden function local, and may list it apart from its file. */
static const struct nmt_symbol *choose(const struct namesakes *namesakes,
                                       const struct nmt_symbol *file_start)
{
    if (namesakes->latest && namesakes->latest >= file_start)
        return namesakes->latest;
    if (namesakes->global)
        return namesakes->global;
    return namesakes->has_other_locals ? NULL : namesakes->local;
}

static void link_file(GHashTable *by_name, const GArray *symbols, guint start, guint end)
{
    for (guint i = start; i < end; i++) {
        struct namesakes *namesakes = namesakes_of(by_name, symbol_at(symbols, i));

        if (namesakes && !symbol_at(symbols, i)->global)
            namesakes->latest = symbol_at(symbols, i);
    }
    for (guint i = start; i < end; i++) {
        struct nmt_symbol *part = symbol_at(symbols, i);
        g_autofree char *name = function_name(part);
        const struct nmt_symbol *function =
            name ? choose(g_hash_table_lookup(by_name, name), symbol_at(symbols, start)) : NULL;
        int64_t distance = function ? (int64_t)(function->address - part->address) : 0;

        if (distance >= -MAX_DISTANCE && distance <= MAX_DISTANCE)
            part->to_function = (int)distance;
    }
}

void nmt_parts_link(GArray *symbols, const GArray *file_starts)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const guint *starts = (const void *)file_starts->data;

    for (guint i = starts[0]; i < symbols->len; i++) {
        char *name = function_name(symbol_at(symbols, i));

        if (name)
            g_hash_table_insert(by_name, name, g_new0(struct namesakes, 1));
    }
    if (!g_hash_table_size(by_name))
        return;
    count_namesakes(by_name, symbols);
    for (guint i = 0; i < file_starts->len; i++)
        link_file(by_name, symbols, starts[i],
                  i + 1 < file_starts->len ? starts[i + 1] : symbols->len);
}
