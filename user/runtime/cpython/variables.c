/* A variable's `name` is a str, and its `scope` a module's name, a class or a function's code. */
#include "runtime/cpython/variables.h"

#include <string.h>

#define MAX_VARIABLES 1000000
#define MAX_LOCALS 1024
#define MAX_FRAME_STEPS 50000
#define MAX_CLASS_DEPTH 3
#define OWNED_BY_C_STACK 3
#define TAG_BITS UINT64_C(7)

/* In the low bits of a scope. */
enum scope_kind {
    BY_NAME,
    MAIN_MODULE, /* its dictionary */
    CLASS
};

struct listing {
    const struct nmt_python_objects *objects;
    const struct nmt_python_kinds *kinds;
    GArray *variables;
    GHashTable *seen; /* modules and classes */
    unsigned frame_steps;
};

static void add(const struct listing *listing, struct nmt_variable variable)
{
    if (listing->variables->len < MAX_VARIABLES &&
        nmt_block_list_find(listing->objects->facts.blocks, variable.value) != NMT_NO_BLOCK)
        g_array_append_val(listing->variables, variable);
}

static void add_namespace(const struct listing *listing, uint64_t dict, uint64_t scope,
                          unsigned depth)
{
    g_autoptr(GArray) items = nmt_python_dict_items(listing->objects, dict);

    for (guint i = 0; i < items->len && listing->variables->len < MAX_VARIABLES; i++) {
        const struct nmt_python_item *item = &g_array_index(items, struct nmt_python_item, i);
        void *value = GSIZE_TO_POINTER(item->value);

        add(listing, (struct nmt_variable){item->value, scope, item->key, false});
        if (depth < MAX_CLASS_DEPTH && g_hash_table_contains(listing->kinds->classes, value) &&
            g_hash_table_add(listing->seen, value))
            add_namespace(listing,
                          nmt_python_word(listing->objects,
                                          item->value + offsetof(struct nmt_python_type, dict)),
                          item->value | CLASS, depth + 1);
    }
}

static bool is_named(const struct nmt_python_objects *objects, uint64_t str, const char *name)
{
    return nmt_python_word(objects, str + NMT_PY_SIZE) == strlen(name) &&
           g_strcmp0(nmt_python_text(objects, str), name) == 0;
}

/*
 * A module moves to the end of sys.modules when its import is done, so it comes before those that
 * imported its variables. Only the main one never does.
 */
static void add_modules(const struct listing *listing, uint64_t sys, GHashTable *modules)
{
    const struct nmt_python_objects *objects = listing->objects;
    g_autoptr(GArray) of_sys =
        nmt_python_dict_items(objects, nmt_python_word(objects, sys + NMT_PY_MODULE_DICT));
    g_autoptr(GArray) items =
        nmt_python_dict_items(objects, nmt_python_lookup(objects, of_sys, "modules"));
    uint64_t main = nmt_python_lookup(objects, items, "__main__");

    for (guint i = 0; i < items->len; i++) {
        const struct nmt_python_item *item = &g_array_index(items, struct nmt_python_item, i);

        if (item->value != main && g_hash_table_remove(modules, GSIZE_TO_POINTER(item->value)))
            add_namespace(listing, nmt_python_word(objects, item->value + NMT_PY_MODULE_DICT),
                          item->key, 0);
    }
    if (g_hash_table_remove(modules, GSIZE_TO_POINTER(main))) {
        uint64_t dict = nmt_python_word(objects, main + NMT_PY_MODULE_DICT);

        add_namespace(listing, dict, dict | MAIN_MODULE, 0);
    }
}

static void add_locals(const struct listing *listing, uint64_t frame)
{
    const struct nmt_python_objects *objects = listing->objects;
    const struct nmt_python_layout *layout = &objects->layout;
    uint64_t code = nmt_python_word(objects, frame + layout->walk.frame_code) & ~TAG_BITS;
    uint64_t tuple = nmt_python_word(objects, code + layout->code_local_names);
    size_t count = MIN(nmt_python_word(objects, tuple + NMT_PY_SIZE), MAX_LOCALS);
    uint64_t names[MAX_LOCALS];
    uint64_t values[MAX_LOCALS];

    if (!nmt_python_fetch(objects, tuple + layout->tuple_items, names, count * sizeof(*names)) ||
        !nmt_python_fetch(objects, frame + layout->frame_locals, values, count * sizeof(*values)))
        return;
    for (size_t i = 0; i < count; i++)
        add(listing, (struct nmt_variable){values[i] & ~TAG_BITS, code, names[i], true});
}

/* The outermost frame lasts longest, so it names what it has passed on to the others. */
static void add_thread(struct listing *listing, uint64_t thread)
{
    const struct nmt_python_objects *objects = listing->objects;
    const struct nmt_interpreter_layout *layout = &objects->layout.walk;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t frame = nmt_python_word(objects, thread + layout->thread_frame);

    if (layout->has_calls)
        frame = nmt_python_word(objects, frame + layout->call_frame);
    for (; frame && listing->frame_steps++ < MAX_FRAME_STEPS;
         frame = nmt_python_word(objects, frame + layout->frame_previous))
        if (!layout->frame_owner ||
            (uint8_t)nmt_python_word(objects, frame + layout->frame_owner) < OWNED_BY_C_STACK)
            g_array_append_val(frames, frame);
    for (guint i = frames->len; i-- > 0;)
        add_locals(listing, g_array_index(frames, uint64_t, i));
}

static void add_threads(struct listing *listing)
{
    const struct nmt_python_objects *objects = listing->objects;
    const struct nmt_interpreter_layout *layout = &objects->layout.walk;

    for (uint64_t interpreter = nmt_python_word(objects, layout->interpreters);
         interpreter && listing->frame_steps++ < MAX_FRAME_STEPS;
         interpreter = nmt_python_word(objects, interpreter + layout->interpreter_next))
        for (uint64_t thread = nmt_python_word(objects, interpreter + layout->interpreter_threads);
             thread && listing->frame_steps++ < MAX_FRAME_STEPS;
             thread = nmt_python_word(objects, thread + layout->thread_next))
            add_thread(listing, thread);
}

static void add_lone_frames(struct listing *listing)
{
    g_autoptr(GList) frames = g_hash_table_get_values(listing->kinds->lone_frames);

    for (const GList *next = frames; next; next = next->next)
        if (next->data && listing->frame_steps++ < MAX_FRAME_STEPS)
            add_locals(listing, GPOINTER_TO_SIZE(next->data));
}

void nmt_python_list_variables(const struct nmt_python_kinds *kinds, GArray *variables)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    struct listing listing = {kinds->objects, kinds, variables, seen, 0};
    const uint64_t *all = (const uint64_t *)kinds->modules->data;

    for (guint i = 0; i < kinds->modules->len; i++)
        g_hash_table_add(modules, GSIZE_TO_POINTER(all[i]));
    for (guint i = 0; i < kinds->modules->len; i++)
        if (is_named(kinds->objects, nmt_python_word(kinds->objects, all[i] + NMT_PY_MODULE_NAME),
                     "sys"))
            add_modules(&listing, all[i], modules);
    add_threads(&listing);
    add_lone_frames(&listing);
}

/* A script goes by the name that importing it would give it. */
static char *main_name(const struct nmt_python_objects *objects, uint64_t dict)
{
    g_autoptr(GArray) items = nmt_python_dict_items(objects, dict);
    const char *path = nmt_python_text(objects, nmt_python_lookup(objects, items, "__file__"));
    char *name =
        path && g_str_has_suffix(path, ".py") ? g_path_get_basename(path) : g_strdup("__main__.py");

    name[strlen(name) - strlen(".py")] = '\0';
    return name;
}

static char *scope_name(const struct nmt_python_objects *objects,
                        const struct nmt_variable *variable)
{
    uint64_t scope = variable->scope & ~TAG_BITS;

    if (variable->is_local) {
        const char *function = nmt_python_text(
            objects, nmt_python_word(objects, scope + objects->layout.walk.code_name));

        return function ? g_strconcat(function, ".<locals>", NULL) : NULL;
    }
    if ((variable->scope & TAG_BITS) == MAIN_MODULE)
        return main_name(objects, scope);
    if ((variable->scope & TAG_BITS) == CLASS)
        return g_strdup(nmt_python_c_name(
            objects, nmt_python_word(objects, scope + offsetof(struct nmt_python_type, name))));
    return g_strdup(nmt_python_text(objects, scope));
}

char *nmt_python_variable_name(const struct nmt_python_objects *objects,
                               const struct nmt_variable *variable)
{
    g_autofree char *scope = scope_name(objects, variable);
    const char *name = nmt_python_identifier(objects, variable->name);

    return scope ? g_strconcat(g_strdelimit(scope, " ", '_'), ".", name ? name : "?", NULL) : NULL;
}
