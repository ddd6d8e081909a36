#include "census/paths.h"

#include <inttypes.h>

#include "census/typing.h"

#define MAX_DEPTH 12
#define MAX_PATHS 50000
#define MAX_VARIABLE_DOTS 6
#define MAX_ROOTS 10000
#define STEP_CACHE_BITS 15
#define MEMBER_STEP (UINT32_C(1) << 31)
#define ELISION "..."

/* What decides where a pointer leads. Following one afresh takes microseconds. */
struct step {
    uint32_t from;
    uint32_t to;
    uint64_t key;
};

struct nmt_paths {
    struct nmt_typing typing;
    GPtrArray *all;
    GHashTable *numbers; /* by struct nmt_path */
    struct step *steps;
    uint32_t root_count;
    uint32_t lost_root;
};

static guint hash_path(const void *data)
{
    const struct nmt_path *path = data;

    return (guint)nmt_hash_word(nmt_hash_word((uintptr_t)path->name + path->parent) +
                                (uintptr_t)path->members);
}

static bool is_same_type(const struct nmt_path *a, const struct nmt_path *b)
{
    return a->name == b->name && a->link == b->link &&
           a->contents.die.addr == b->contents.die.addr && a->offset == b->offset;
}

static gboolean is_same_path(const void *one, const void *other)
{
    const struct nmt_path *a = one;
    const struct nmt_path *b = other;

    return a->parent == b->parent && a->members == b->members && is_same_type(a, b) &&
           a->is_lost == b->is_lost && a->is_indirect == b->is_indirect && a->is_part == b->is_part;
}

struct nmt_paths *nmt_paths_new(const struct nmt_graph *graph, const struct nmt_classes *classes,
                                struct nmt_census_modules *modules)
{
    struct nmt_paths *paths = g_new(struct nmt_paths, 1);

    *paths =
        (struct nmt_paths){.typing = {graph, classes, modules, g_string_chunk_new(NMT_PAGE_SIZE)},
                           .all = g_ptr_array_new_with_free_func(g_free),
                           .numbers = g_hash_table_new(hash_path, is_same_path),
                           .steps = g_new0(struct step, 1 << STEP_CACHE_BITS)};
    return paths;
}

void nmt_paths_free(struct nmt_paths *paths)
{
    g_string_chunk_free(paths->typing.strings);
    g_ptr_array_unref(paths->all);
    g_hash_table_unref(paths->numbers);
    g_free(paths->steps);
    g_free(paths);
}

uint32_t nmt_paths_count(const struct nmt_paths *paths)
{
    return paths->all->len;
}

const struct nmt_path *nmt_paths_get(const struct nmt_paths *paths, uint32_t path)
{
    return paths->all->pdata[path - 1];
}

static const char *kept(const struct nmt_paths *paths, const char *text)
{
    return text ? g_string_chunk_insert_const(paths->typing.strings, text) : NULL;
}

static uint32_t find(const struct nmt_paths *paths, const struct nmt_path *path)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(paths->numbers, path));
}

static uint32_t intern(struct nmt_paths *paths, struct nmt_path path)
{
    path.members = kept(paths, path.members ? path.members : "");
    path.depth = path.parent ? nmt_paths_get(paths, path.parent)->depth + 1 : 0;
    if (find(paths, &path))
        return find(paths, &path);
    g_ptr_array_add(paths->all, g_memdup2(&path, sizeof(path)));
    g_hash_table_insert(paths->numbers, paths->all->pdata[paths->all->len - 1],
                        GUINT_TO_POINTER(paths->all->len));
    paths->root_count += !path.parent;
    return paths->all->len;
}

uint32_t nmt_paths_root(struct nmt_paths *paths, const char *name)
{
    g_autofree char *valid = name ? g_utf8_make_valid(name, -1) : NULL;

    return intern(paths, (struct nmt_path){.name = kept(paths, valid), .link = NMT_LINK_START});
}

uint32_t nmt_paths_variable(struct nmt_paths *paths, const char *name)
{
    g_autofree char *brief = nmt_class_name_shorten(g_strdup(name));

    return intern(
        paths,
        (struct nmt_path){.name = kept(paths, brief), .is_variable = true, .link = NMT_LINK_START});
}

uint32_t nmt_paths_global(struct nmt_paths *paths, struct nmt_census_module *module,
                          const struct nmt_symbol *symbol, uint64_t address)
{
    const char *file = module->image->name;
    g_autofree char *name = nmt_class_name_shorten(
        paths->root_count >= MAX_ROOTS ? g_strdup_printf("other variables of %s", file)
        : symbol                       ? nmt_symbol_demangle(symbol->name, false)
                 : g_strdup_printf("%s+0x%" PRIx64, file, address - module->bias));
    struct nmt_path root = {.name = kept(paths, name), .link = NMT_LINK_START};

    if (symbol && paths->root_count < MAX_ROOTS)
        root.types = nmt_census_module_types(paths->typing.modules, module);
    if (root.types)
        root.contents = nmt_types_of_variable(root.types, symbol->address);
    return intern(paths, root);
}

void nmt_paths_widen(struct nmt_paths *paths, uint32_t root, uint64_t span)
{
    struct nmt_path *path = paths->all->pdata[root - 1];

    path->span = MAX(path->span, span);
}

static uint32_t ancestor_at(const struct nmt_paths *paths, uint32_t path, uint32_t depth)
{
    while (nmt_paths_get(paths, path)->depth > depth)
        path = nmt_paths_get(paths, path)->parent;
    return path;
}

static uint32_t elision_below(struct nmt_paths *paths, uint32_t path)
{
    return intern(paths, (struct nmt_path){
                             .parent = path, .name = kept(paths, ELISION), .link = NMT_LINK_START});
}

/* Past the limits, the middle of the way is left out, and at last the type too. */
static uint32_t add(struct nmt_paths *paths, struct nmt_path path)
{
    for (uint32_t at = path.parent; nmt_paths_get(paths, at)->depth;
         at = nmt_paths_get(paths, at)->parent)
        if (is_same_type(nmt_paths_get(paths, at), &path) && !nmt_paths_get(paths, at)->is_single &&
            (!path.is_object || nmt_paths_get(paths, at)->members == path.members))
            return at;
    if (find(paths, &path))
        return find(paths, &path);

    bool is_full = paths->all->len >= MAX_PATHS;
    if (is_full || nmt_paths_get(paths, path.parent)->depth >= MAX_DEPTH) {
        path.parent =
            elision_below(paths, ancestor_at(paths, path.parent, is_full ? 0 : MAX_DEPTH - 2));
        path.members = kept(paths, "");
    }
    if (paths->all->len >= 2 * MAX_PATHS && !find(paths, &path))
        path = (struct nmt_path){
            .parent = path.parent, .name = kept(paths, "(other types)"), .link = NMT_LINK_START};
    return intern(paths, path);
}

static struct step *step_of(const struct nmt_paths *paths, uint32_t from, uint64_t key)
{
    return &paths->steps[nmt_hash_word(key + from * UINT64_C(0x9e3779b97f4a7c15)) >>
                         (64 - STEP_CACHE_BITS)];
}

static const struct nmt_object_kind *kind_of(const struct nmt_paths *paths, uint32_t block)
{
    return nmt_graph_kind(paths->typing.graph, paths->typing.classes, block);
}

static unsigned dots_in(const char *name)
{
    unsigned count = 0;

    while ((name = strchr(name, '.')) && name++)
        count++;
    return count;
}

/* A member of a variable's one value is a variable too: app.store.rows. 0 for any other. */
static uint32_t variable_for(struct nmt_paths *paths, const struct nmt_path *owner,
                             const struct nmt_path *member)
{
    const char *name = owner->is_single ? nmt_paths_get(paths, owner->parent)->name : NULL;

    if (!name || !*member->members || member->name == owner->name ||
        dots_in(name) >= MAX_VARIABLE_DOTS || paths->root_count >= MAX_ROOTS)
        return 0;
    g_autofree char *longer = g_strconcat(name, member->members, NULL);
    return nmt_paths_variable(paths, longer);
}

/* Below any root but a variable of the language, objects are told apart only by their type. */
static uint32_t add_member(struct nmt_paths *paths, uint32_t from, const char *members,
                           const struct nmt_object_kind *kind)
{
    uint32_t owner =
        nmt_paths_get(paths, from)->is_part ? nmt_paths_get(paths, from)->parent : from;

    if (!kind)
        return intern(paths,
                      (struct nmt_path){.parent = owner, .is_part = true, .link = NMT_LINK_START});
    g_autofree char *name = nmt_class_name_shorten(g_strdup(kind->name));
    uint32_t root = ancestor_at(paths, owner, 0);
    bool is_flat = !nmt_paths_get(paths, root)->is_variable;
    struct nmt_path path = {.parent = is_flat ? root : owner,
                            .members = kept(paths, members && !is_flat ? members : ""),
                            .name = kept(paths, name),
                            .is_object = true,
                            .is_free = kind->is_free,
                            .is_flat = is_flat,
                            .link = NMT_LINK_START,
                            .offset = kind->offset};
    uint32_t variable = variable_for(paths, nmt_paths_get(paths, owner), &path);

    if (variable) {
        path.parent = variable;
        path.members = kept(paths, "");
    }
    path.is_single = nmt_paths_get(paths, path.parent)->is_variable;
    return add(paths, path);
}

uint32_t nmt_paths_member(struct nmt_paths *paths, uint32_t from, const char *members,
                          uint32_t block)
{
    const struct nmt_object_kind *kind = kind_of(paths, block);
    uint64_t key = (uint64_t)(uintptr_t)members << 16 | (kind ? kind->shape : 0);
    struct step *step = step_of(paths, from | MEMBER_STEP, key);

    if (step->from != (from | MEMBER_STEP) || step->key != key)
        *step = (struct step){from | MEMBER_STEP, add_member(paths, from, members, kind), key};
    return step->to;
}

/* A table's nodes are one group, whether its first pointer or its buckets led to them. */
static uint32_t follow_afresh(struct nmt_paths *paths, uint32_t from, uint64_t offset,
                              struct nmt_pointer pointer)
{
    const struct nmt_path *source = nmt_paths_get(paths, from);
    struct nmt_path path;

    if (source->is_object || source->is_part || kind_of(paths, pointer.block))
        return add_member(paths, from, NULL, kind_of(paths, pointer.block));
    if (nmt_typing_continues(&paths->typing, source, offset, pointer))
        return from;
    path = nmt_typing_follow(&paths->typing, source, offset, pointer);
    path.parent = from;
    if (source->link == NMT_LINK_BUCKETS || source->link == NMT_LINK_DEQUE) {
        path.parent = source->parent;
        path.members = source->members;
    }
    return add(paths, path);
}

static uint32_t follow(struct nmt_paths *paths, uint32_t from, uint64_t offset,
                       struct nmt_pointer pointer)
{
    const struct nmt_graph *graph = paths->typing.graph;
    uint64_t size = nmt_block_size(graph->blocks, pointer.block);
    uint64_t size_key =
        size <= NMT_EXACT_SIZE_BYTES ? size : NMT_EXACT_SIZE_BYTES + g_bit_storage(size - 1);
    uint64_t key = (offset / sizeof(uint64_t) & UINT32_MAX) << 32 | size_key << 20 |
                   (uint64_t)pointer.link << 16 | graph->shapes[pointer.block];
    struct step *step = step_of(paths, from, key);

    if (step->from != from || step->key != key)
        *step = (struct step){from, follow_afresh(paths, from, offset, pointer), key};
    return step->to;
}

uint32_t nmt_paths_follow(struct nmt_paths *paths, uint32_t from, struct nmt_pointer pointer)
{
    return follow(paths, from, nmt_typing_offset(nmt_paths_get(paths, from), pointer.word),
                  pointer);
}

uint32_t nmt_paths_follow_root(struct nmt_paths *paths, uint32_t root, uint64_t offset,
                               struct nmt_pointer pointer)
{
    return follow(paths, root,
                  nmt_paths_get(paths, root)->contents.die.addr ? offset : NMT_NO_OFFSET, pointer);
}

uint32_t nmt_paths_below(struct nmt_paths *paths, uint32_t root, uint32_t block)
{
    return follow(paths, root, NMT_NO_OFFSET, (struct nmt_pointer){block, 0, NMT_LINK_START});
}

uint32_t nmt_paths_lost(struct nmt_paths *paths, uint32_t top_block, bool is_indirect)
{
    if (!paths->lost_root)
        paths->lost_root =
            intern(paths, (struct nmt_path){.is_lost = true, .link = NMT_LINK_START});
    uint32_t top = nmt_paths_below(paths, paths->lost_root, top_block);

    return is_indirect ? intern(paths, (struct nmt_path){.parent = top, .is_indirect = true}) : top;
}
