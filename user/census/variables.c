/*
 * The search goes breadth first from all variables at once, and twice: to weigh them, and then to
 * give paths below those that hold enough. An object's own buffers are followed with it. Pointers
 * between buffers are often stale, so they wait until no object leads further.
 */
#include "census/variables.h"

#include <stdlib.h>

#include "census/members.h"

#define LEAST_NAMED_BYTES (16 * NMT_KIB)
#define MAX_NAMED 500
/* Of a buffer that an object points into, past a header: the values of 30 attributes. */
#define MOST_HEADED_BYTES 320

struct edge {
    uint32_t source;
    uint32_t pointer;
};

struct nmt_variable_search {
    const struct nmt_graph *graph;
    const struct nmt_classes *classes;
    struct nmt_paths *paths;
    struct nmt_members *members;
    uint32_t *path_of;
    uint64_t *weights; /* while they are found, `path_of` has one more than an index of these */
    GArray *next;      /* uint32_t: blocks whose pointers have yet to be followed */
    GArray *deferred;  /* these two of struct edge */
    GArray *weak;
};

/* A block whose pointers are followed for an object: itself, a buffer, or what has its members. */
struct visit {
    uint32_t block;
    uint32_t owner_path;
    struct nmt_member_query query; /* without a kind if no names are wanted */
};

static const struct nmt_object_kind *kind_of(const struct nmt_variable_search *search,
                                             uint32_t block)
{
    return nmt_graph_kind(search->graph, search->classes, block);
}

static void place(const struct nmt_variable_search *search, uint32_t block, uint32_t from,
                  const char *members)
{
    if (search->weights)
        search->weights[from - 1] += nmt_block_size(search->graph->blocks, block);
    search->path_of[block] =
        search->weights ? from : nmt_paths_member(search->paths, from, members, block);
}

static void take(const struct nmt_variable_search *search, uint32_t block, uint32_t from,
                 const char *members)
{
    place(search, block, from, members);
    if (search->graph->first_pointers[block] != search->graph->first_pointers[block + 1])
        g_array_append_val(search->next, block);
}

static struct nmt_member_query query_at(const struct nmt_variable_search *search,
                                        const struct visit *visit, struct nmt_pointer pointer)
{
    const struct nmt_block_list *blocks = search->graph->blocks;
    struct nmt_member_query query = visit->query;

    query.kind = pointer.word < NMT_EXACT_WORDS ? query.kind : NULL;
    if (query.kind) {
        query.route = nmt_hash_word(
            nmt_hash_word(query.route + nmt_block_size(blocks, visit->block)) + pointer.word);
        query.place = nmt_block_start(blocks, visit->block) + pointer.word * sizeof(uint64_t);
    }
    return query;
}

static bool is_unused(struct nmt_used_words used, unsigned word)
{
    return used.limit && (word < used.first || word + 1 >= used.limit);
}

/* In a large buffer, any stale pointer or number is likely to land. */
static bool is_far_inside(const struct nmt_graph *graph, struct nmt_pointer pointer)
{
    return pointer.link == NMT_LINK_INSIDE &&
           nmt_block_size(graph->blocks, pointer.block) > MOST_HEADED_BYTES;
}

static bool is_weak_member(const struct nmt_object_kind *own, struct nmt_pointer pointer)
{
    return own && (own->is_weak || (own->counter_word && own->counter_word == pointer.word));
}

/* A reference is to an object's own address. A number that falls further in is none. */
static bool misses_object(const struct nmt_object_kind *kind, struct nmt_pointer pointer)
{
    return kind && kind->offset <= NMT_OBJECT_STEP && pointer.link == NMT_LINK_INSIDE;
}

static void follow(const struct nmt_variable_search *search, const struct visit *visit,
                   unsigned depth)
{
    const struct nmt_graph *graph = search->graph;
    const struct nmt_object_kind *own = kind_of(search, visit->block);

    for (uint32_t i = graph->first_pointers[visit->block];
         i < graph->first_pointers[visit->block + 1]; i++) {
        struct nmt_pointer pointer = nmt_graph_pointer(graph, i);
        if (search->path_of[pointer.block])
            continue;

        const struct nmt_object_kind *kind = kind_of(search, pointer.block);
        struct visit inner = {pointer.block, visit->owner_path, query_at(search, visit, pointer)};
        if (kind && kind->is_free)
            continue;
        bool is_weak = is_weak_member(own, pointer) || misses_object(kind, pointer) ||
                       is_unused(graph->used[visit->block], pointer.word);
        if (is_weak || (!kind && (!own || is_far_inside(graph, pointer)))) {
            g_array_append_vals(is_weak ? search->weak : search->deferred,
                                &(struct edge){visit->block, i}, 1);
        } else if (!kind ||
                   (!depth && own && own->members_word && own->members_word == pointer.word)) {
            place(search, pointer.block, kind ? visit->owner_path : search->path_of[visit->block],
                  NULL);
            follow(search, &inner, depth + 1);
        } else {
            take(search, pointer.block, visit->owner_path,
                 inner.query.kind ? nmt_members_name(search->members, &inner.query) : NULL);
        }
    }
}

static void spread(struct nmt_variable_search *search)
{
    for (guint done = 0; done < search->next->len; done++) {
        uint32_t block = g_array_index(search->next, uint32_t, done);
        const struct nmt_object_kind *kind = kind_of(search, block);
        struct visit visit = {.block = block, .owner_path = search->path_of[block]};

        if (kind && kind->has_members && !search->weights &&
            !nmt_paths_get(search->paths, visit.owner_path)->is_flat)
            visit.query = (struct nmt_member_query){
                kind, nmt_block_start(search->graph->blocks, block) + kind->offset,
                nmt_hash_word(kind->shape), 0};
        follow(search, &visit, 0);
    }
    g_array_set_size(search->next, 0);
}

static void take_edge(struct nmt_variable_search *search, struct edge edge)
{
    uint32_t block = nmt_graph_pointer(search->graph, edge.pointer).block;

    if (!search->path_of[block]) {
        take(search, block, search->path_of[edge.source], NULL);
        spread(search);
    }
}

/* Pointers to the start of a buffer go first, and each structure is taken whole before the next. */
static void follow_deferred(struct nmt_variable_search *search)
{
    g_autoptr(GArray) inside = g_array_new(FALSE, FALSE, sizeof(struct edge));

    while (search->deferred->len || inside->len) {
        GArray *edges = search->deferred->len ? search->deferred : inside;
        struct edge edge = g_array_index(edges, struct edge, edges->len - 1);

        g_array_set_size(edges, edges->len - 1);
        if (edges != inside &&
            nmt_graph_pointer(search->graph, edge.pointer).link == NMT_LINK_INSIDE)
            g_array_append_val(inside, edge);
        else
            take_edge(search, edge);
    }
}

/* `roots` has a path for each variable, or is NULL for weighing. A local lasts only for a while. */
static void search_from(struct nmt_variable_search *search, const GArray *variables,
                        const uint32_t *roots)
{
    for (int is_local = false; is_local <= true; is_local++) {
        for (guint i = 0; i < variables->len; i++) {
            const struct nmt_variable *variable = &g_array_index(variables, struct nmt_variable, i);
            uint32_t block = variable->is_local == is_local
                                 ? nmt_block_list_find(search->graph->blocks, variable->value)
                                 : NMT_NO_BLOCK;

            if (block != NMT_NO_BLOCK && !search->path_of[block] && kind_of(search, block) &&
                !kind_of(search, block)->is_free)
                take(search, block, roots ? roots[i] : i + 1, NULL);
        }
        spread(search);
    }
    follow_deferred(search);
}

static uint32_t *choose_roots(const struct nmt_variable_search *search, const GArray *variables)
{
    struct nmt_open_language open = search->graph->language;
    g_autofree uint64_t *sorted =
        g_memdup2(search->weights, (variables->len + 1) * sizeof(*sorted));
    uint32_t small = nmt_paths_root(search->paths, open.language->small_variables);
    uint32_t *roots = g_new(uint32_t, variables->len + 1);

    qsort(sorted, variables->len, sizeof(*sorted), nmt_compare_words);
    uint64_t least =
        MAX(LEAST_NAMED_BYTES,
            variables->len > MAX_NAMED ? sorted[variables->len - MAX_NAMED - 1] + 1 : 0);
    for (guint i = 0; i < variables->len; i++) {
        g_autofree char *name =
            search->weights[i] >= least
                ? open.language->variable_name(open.state,
                                               &g_array_index(variables, struct nmt_variable, i))
                : NULL;

        roots[i] = name ? nmt_paths_variable(search->paths, name) : small;
    }
    return roots;
}

struct nmt_variable_search *nmt_variables_find(const struct nmt_graph *graph,
                                               const struct nmt_classes *classes,
                                               struct nmt_paths *paths, uint32_t *path_of)
{
    if (!graph->language.state)
        return NULL;
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(struct nmt_variable));
    struct nmt_variable_search *search = g_new(struct nmt_variable_search, 1);

    graph->language.language->list_variables(graph->language.state, variables);
    *search = (struct nmt_variable_search){graph,
                                           classes,
                                           paths,
                                           nmt_members_new(graph->language),
                                           path_of,
                                           g_new0(uint64_t, variables->len + 1),
                                           g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                           g_array_new(FALSE, FALSE, sizeof(struct edge)),
                                           g_array_new(FALSE, FALSE, sizeof(struct edge))};
    search_from(search, variables, NULL);
    g_autofree uint32_t *roots = choose_roots(search, variables);
    g_clear_pointer(&search->weights, g_free);
    g_array_set_size(search->weak, 0);
    memset(path_of, 0, graph->blocks->count * sizeof(*path_of));
    search_from(search, variables, roots);
    return search;
}

static void take_last_held(struct nmt_variable_search *search, bool is_free)
{
    const char *holder = NULL;
    uint32_t root = 0;

    for (uint32_t block = 0; block < search->graph->blocks->count; block++) {
        const struct nmt_object_kind *kind = search->path_of[block] ? NULL : kind_of(search, block);

        if (!kind || !kind->last_holder || kind->is_free != is_free)
            continue;
        if (kind->last_holder != holder)
            root = nmt_paths_root(search->paths, holder = kind->last_holder);
        take(search, block, root, NULL);
    }
    spread(search);
    follow_deferred(search);
}

void nmt_variables_finish(struct nmt_variable_search *search)
{
    if (!search)
        return;
    take_last_held(search, false);
    take_last_held(search, true);
    for (guint i = 0; i < search->weak->len; i++) {
        take_edge(search, g_array_index(search->weak, struct edge, i));
        if (search->deferred->len)
            follow_deferred(search);
    }
    nmt_members_free(search->members);
    g_array_unref(search->next);
    g_array_unref(search->deferred);
    g_array_unref(search->weak);
    g_free(search);
}
