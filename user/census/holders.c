/*
 * The search goes breadth first, from each kind of root in turn. Memory is full of stale pointers,
 * and one into the middle of a long list would be the shortest way to the rest of it. So a chain of
 * one type is taken whole as soon as it is entered, containers go before plain pointers, and
 * pointers into the middle of a block wait until nothing else is left. A stack has the most stale
 * pointers, so there the head of a chain goes before its later blocks too.
 */
#include "census/holders.h"

/* Pointers to like blocks in a stripped module are taken for one table if they lie this close. */
#define TABLE_GAP 4096
#define PREFETCH_DISTANCE 6
#define HASH_FIRST_NODE_OFFSET 16

struct deferred {
    uint32_t source;
    uint32_t pointer;
};

struct search {
    const struct nmt_graph *graph;
    const GArray *roots;
    struct nmt_census_modules *modules;
    struct nmt_paths *paths;
    uint32_t *path_of;
    GArray *next;     /* uint32_t: blocks whose pointers have yet to be followed */
    GArray *deferred; /* struct deferred */
};

static void take(const struct search *search, uint32_t block, uint32_t path)
{
    const struct nmt_graph *graph = search->graph;

    search->path_of[block] = path;
    if (graph->first_pointers[block] != graph->first_pointers[block + 1])
        g_array_append_val(search->next, block);
}

/* A string's spare bytes are never pointers of its own. */
static bool is_weak(const struct search *search, uint32_t path, struct nmt_pointer pointer)
{
    return pointer.link == NMT_LINK_INSIDE ||
           nmt_paths_get(search->paths, path)->link == NMT_LINK_STRING;
}

/* A quick test that most pointers fail. */
static bool may_be_alike(const struct nmt_graph *graph, uint32_t one, uint32_t other)
{
    uint16_t shape = graph->shapes[other];

    return shape == graph->shapes[one] || (shape != NMT_SHAPE_TEXT && shape <= NMT_SHAPE_CLASSES);
}

static void take_chain(const struct search *search, uint32_t first, uint32_t path)
{
    const struct nmt_graph *graph = search->graph;
    guint done = search->next->len;

    for (take(search, first, path); done < search->next->len; done++) {
        uint32_t block = g_array_index(search->next, uint32_t, done);

        for (uint32_t i = graph->first_pointers[block]; i < graph->first_pointers[block + 1]; i++) {
            struct nmt_pointer pointer = nmt_graph_pointer(graph, i);

            if (pointer.link != NMT_LINK_STRING && !search->path_of[pointer.block] &&
                may_be_alike(graph, block, pointer.block) && !is_weak(search, path, pointer) &&
                nmt_paths_follow(search->paths, path, pointer) == path)
                take(search, pointer.block, path);
        }
    }
}

static void follow_pointers(const struct search *search, uint32_t block, bool of_containers)
{
    const struct nmt_graph *graph = search->graph;
    uint32_t path = search->path_of[block];

    for (uint32_t i = graph->first_pointers[block]; i < graph->first_pointers[block + 1]; i++) {
        struct nmt_pointer pointer = nmt_graph_pointer(graph, i);

        if ((pointer.link > NMT_LINK_START) != of_containers || search->path_of[pointer.block])
            continue;
        if (is_weak(search, path, pointer))
            g_array_append_vals(search->deferred, &(struct deferred){block, i}, 1);
        else
            take_chain(search, pointer.block, nmt_paths_follow(search->paths, path, pointer));
    }
}

/* Each step would wait for three cache misses in a row, so those of later blocks are begun. */
static uint32_t block_at(const struct search *search, const GArray *level, guint index)
{
    const struct nmt_graph *graph = search->graph;
    const uint32_t *blocks = &g_array_index(level, uint32_t, index);

    if (index + 3 * PREFETCH_DISTANCE < level->len) {
        uint32_t soon =
            nmt_graph_pointer(graph, graph->first_pointers[blocks[PREFETCH_DISTANCE]]).block;

        __builtin_prefetch(&graph->first_pointers[blocks[3 * PREFETCH_DISTANCE]]);
        __builtin_prefetch(graph->pointers +
                           (size_t)graph->first_pointers[blocks[2 * PREFETCH_DISTANCE]] *
                               NMT_POINTER_BYTES);
        __builtin_prefetch(&graph->blocks->packed[soon]);
        __builtin_prefetch(&graph->shapes[soon]);
        __builtin_prefetch(&search->path_of[soon]);
    }
    return *blocks;
}

static void spread(struct search *search)
{
    while (search->next->len) {
        g_autoptr(GArray) level = search->next;

        search->next = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        for (int of_containers = true; of_containers >= 0; of_containers--)
            for (guint i = 0; i < level->len; i++)
                follow_pointers(search, block_at(search, level, i), of_containers);
    }
}

static const struct nmt_root_pointer *root_pointer(const struct search *search, guint index)
{
    return &g_array_index(search->graph->root_pointers, struct nmt_root_pointer, index);
}

static const struct nmt_root *root_of(const struct search *search, guint index)
{
    return &g_array_index(search->roots, struct nmt_root, root_pointer(search, index)->root);
}

static bool is_same_variable(const struct search *search, const struct nmt_root_pointer *before,
                             const struct nmt_root_pointer *pointer)
{
    const struct nmt_block_list *blocks = search->graph->blocks;
    uint64_t gap = pointer->address - before->address;

    if (before->link == NMT_LINK_BUCKETS)
        return gap == HASH_FIRST_NODE_OFFSET;
    return gap <= TABLE_GAP && before->link == pointer->link && pointer->link <= NMT_LINK_START &&
           nmt_block_size(blocks, before->block) == nmt_block_size(blocks, pointer->block);
}

/* The last root that was looked up. */
struct cursor {
    const void *key;
    uint32_t path;
    uint64_t start;
    const struct nmt_root_pointer *pointer;
};

static void find_root(const struct search *search, guint index, struct cursor *last)
{
    const struct nmt_root_pointer *pointer = root_pointer(search, index);
    const struct nmt_root *root = root_of(search, index);
    struct nmt_census_module *module =
        root->name ? NULL : nmt_census_module_at(search->modules, root->start);
    const struct nmt_symbol *symbol =
        module ? nmt_census_module_variable(module, pointer->address) : NULL;
    const void *key = symbol ? (const void *)symbol : root;

    if (key != last->key ||
        (module && !symbol && !is_same_variable(search, last->pointer, pointer))) {
        last->key = key;
        last->start = symbol ? symbol->address + module->bias : pointer->address;
        last->path = module ? nmt_paths_global(search->paths, module, symbol, pointer->address)
                            : nmt_paths_root(search->paths, root->name);
    }
    if (module && !symbol)
        nmt_paths_widen(search->paths, last->path,
                        pointer->address + sizeof(uint64_t) - last->start);
    last->pointer = pointer;
}

/* `only` has a flag for each block, or is NULL for all of them. */
static void seed(const struct search *search, enum nmt_root_kind kind, enum nmt_link least,
                 enum nmt_link most, const bool *only)
{
    struct cursor last = {0};

    for (guint i = 0; i < search->graph->root_pointers->len; i++) {
        const struct nmt_root_pointer *found = root_pointer(search, i);
        struct nmt_pointer pointer = {found->block, 0, found->link};

        if (root_of(search, i)->kind != kind || found->link < least || found->link > most ||
            search->path_of[found->block] || (only && !only[found->block]))
            continue;
        find_root(search, i, &last);
        take_chain(
            search, found->block,
            nmt_paths_follow_root(search->paths, last.path, found->address - last.start, pointer));
    }
}

/* A flag for each block that a stack points to, and no other block like it. */
static bool *find_stack_heads(const struct search *search)
{
    const struct nmt_graph *graph = search->graph;
    bool *is_head = g_new0(bool, graph->blocks->count + 1);

    for (guint i = 0; i < graph->root_pointers->len; i++)
        if (root_of(search, i)->kind == NMT_ROOT_STACK)
            is_head[root_pointer(search, i)->block] = true;
    for (uint32_t block = 0; block < graph->blocks->count; block++) {
        if (search->path_of[block])
            continue;
        for (uint32_t i = graph->first_pointers[block]; i < graph->first_pointers[block + 1]; i++) {
            struct nmt_pointer to = nmt_graph_pointer(graph, i);

            if (is_head[to.block] && to.link != NMT_LINK_INSIDE &&
                graph->shapes[to.block] == graph->shapes[block] &&
                nmt_block_size(graph->blocks, to.block) == nmt_block_size(graph->blocks, block))
                is_head[to.block] = false;
        }
    }
    return is_head;
}

static void follow_deferred(struct search *search)
{
    for (guint i = 0; i < search->deferred->len; i++) {
        struct deferred deferred = g_array_index(search->deferred, struct deferred, i);
        struct nmt_pointer pointer = nmt_graph_pointer(search->graph, deferred.pointer);

        if (search->path_of[pointer.block])
            continue;
        take_chain(search, pointer.block,
                   nmt_paths_follow(search->paths, search->path_of[deferred.source], pointer));
        spread(search);
    }
    g_array_set_size(search->deferred, 0);
}

void nmt_holders_find(const struct nmt_graph *graph, const GArray *roots,
                      struct nmt_census_modules *modules, struct nmt_paths *paths,
                      uint32_t *path_of)
{
    g_autoptr(GArray) deferred = g_array_new(FALSE, FALSE, sizeof(struct deferred));
    struct search search = {graph,   roots,   modules,
                            paths,   path_of, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                            deferred};

    for (enum nmt_root_kind kind = 0; kind < NMT_ROOT_KIND_COUNT; kind++) {
        seed(&search, kind, NMT_LINK_STRING, NMT_LINK_COUNT, NULL);
        if (kind == NMT_ROOT_STACK) {
            g_autofree bool *heads = find_stack_heads(&search);

            seed(&search, kind, NMT_LINK_NEAR, NMT_LINK_START, heads);
            spread(&search);
        }
        seed(&search, kind, NMT_LINK_NEAR, NMT_LINK_START, NULL);
        spread(&search);
    }
    for (enum nmt_root_kind kind = 0; kind < NMT_ROOT_KIND_COUNT; kind++) {
        seed(&search, kind, NMT_LINK_INSIDE, NMT_LINK_INSIDE, NULL);
        spread(&search);
        follow_deferred(&search);
    }
    g_array_unref(search.next);
}
