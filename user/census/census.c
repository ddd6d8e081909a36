#include "census/census.h"

#include "base/clock.h"
#include "base/units.h"
#include "census/groups.h"
#include "census/holders.h"
#include "census/lost.h"
#include "census/places.h"
#include "census/variables.h"
#include "heap/allocators.h"
#include "heap/statics.h"

/* The most that each block costs, without its pointers: for its type alone, and for its holder. */
#define BYTES_FOR_TYPE 18
#define BYTES_FOR_HOLDER 30

struct taking {
    struct nmt_census *census;
    struct nmt_census_target *target;
    uint64_t max_bytes;
    struct nmt_census_modules *modules;
    struct nmt_classes *classes;
    struct nmt_graph graph;
    struct nmt_paths *paths;
    uint32_t *path_of; /* by block */
};

G_GNUC_PRINTF(2, 3) static void warn(const struct taking *taking, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(taking->census->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void warn_of_cap(const struct taking *taking, const char *what)
{
    warn(taking,
         "the census gave up %s, to stay within %s of memory; --heap-memory raises that cap", what,
         nmt_size_label(taking->max_bytes).text);
}

static void warn_of_unread_types(const struct taking *taking)
{
    unsigned warned = 0;

    for (guint i = 0; i < taking->modules->all->len; i++) {
        const struct nmt_census_module *module =
            &g_array_index(taking->modules->all, struct nmt_census_module, i);
        const char *warning =
            module->has_tried_types ? nmt_image_debug_warning(module->image) : NULL;

        if (warning && warned++ < NMT_MAX_DEBUG_WARNINGS)
            warn(taking, "%s", warning);
    }
}

static void drop_spans(GArray *heaps)
{
    for (guint i = 0; i < heaps->len; i++) {
        struct nmt_heap *heap = &g_array_index(heaps, struct nmt_heap, i);
        GArray *classes = g_steal_pointer(&heap->classes);

        nmt_heap_clear(heap);
        heap->classes = classes;
    }
}

static void place_rest(const struct taking *taking, const char *holder)
{
    uint32_t root = nmt_paths_root(taking->paths, holder);

    for (uint32_t block = 0; block < taking->graph.blocks->count; block++)
        if (!taking->path_of[block])
            taking->path_of[block] = nmt_paths_below(taking->paths, root, block);
}

static void warn_of_doubts(const struct taking *taking, const struct nmt_lost_search *search)
{
    if (search->hidden_bytes)
        warn(taking,
             "%s of its memory is in swap or cannot be read, and may hold pointers, so the census "
             "calls no block lost",
             nmt_size_label(search->hidden_bytes).text);
    else if (search->error)
        warn(taking, "the census calls no block lost, as it could not look a second time: %s",
             search->error->message);
    else if (search->is_unsettled)
        warn(taking,
             "pointers were still moving in the census's last pass, so it calls no block lost");
}

/* Where an allocator's own structures are in swap, free blocks can pass for live ones. */
static bool has_listed_heaps(const GArray *heaps)
{
    for (guint i = 0; i < heaps->len; i++)
        if (g_array_index(heaps, struct nmt_heap, i).state == NMT_HEAP_SWAPPED)
            return false;
    return heaps->len;
}

static void find_lost(struct taking *taking, const struct nmt_pass *first_pass)
{
    struct nmt_lost_search search = {.target = taking->target,
                                     .modules = taking->modules,
                                     .graph = &taking->graph,
                                     .paths = taking->paths,
                                     .path_of = taking->path_of,
                                     .first_pass = first_pass,
                                     .hidden_bytes = taking->graph.hidden_bytes,
                                     .lacks_blocks = !has_listed_heaps(taking->census->heaps)};

    taking->census->info.knows_lost = nmt_lost_find(&search);
    warn_of_doubts(taking, &search);
    g_clear_error(&search.error);
    place_rest(taking, NMT_UNREACHED_HOLDER);
}

static void explain(struct taking *taking, const struct nmt_census_view *view, GArray *roots)
{
    struct nmt_census_info *info = &taking->census->info;
    struct nmt_graph *graph = &taking->graph;
    uint64_t spare =
        nmt_excess(taking->max_bytes, (uint64_t)graph->blocks->count * BYTES_FOR_HOLDER);

    info->has_holders = nmt_graph_scan(graph, view, roots, taking->classes, spare);
    taking->modules->bytes_for_types = nmt_excess(spare, nmt_graph_bytes(graph));
    taking->paths = nmt_paths_new(graph, taking->classes, taking->modules);
    taking->path_of = g_new0(uint32_t, graph->blocks->count + 1);
    if (!info->has_holders) {
        warn_of_cap(taking, "holders and lost blocks");
        place_rest(taking, NULL);
        return;
    }
    struct nmt_variable_search *variables =
        nmt_variables_find(graph, taking->classes, taking->paths, taking->path_of);
    nmt_holders_find(graph, roots, taking->modules, taking->paths, taking->path_of);
    nmt_variables_finish(variables);
    nmt_graph_drop_pointers(graph);
    if (taking->modules->lacks_types)
        warn_of_cap(taking, "the names of members in a large debug file");
    warn_of_unread_types(taking);
    info->has_registers = view->threads->len;
    find_lost(taking, &(struct nmt_pass){&view->memory, graph->blocks, roots, true});
}

/* What a reader counts as in use, and yet cannot list, is searched for pointers like a mapping. */
static void warn_of_unlisted(const struct taking *taking, uint32_t listed)
{
    const GArray *heaps = taking->census->heaps;
    uint64_t in_use = 0;

    for (guint i = 0; i < heaps->len; i++) {
        const struct nmt_heap *heap = &g_array_index(heaps, struct nmt_heap, i);

        in_use += nmt_heap_state_has_figures(heap->state)
                      ? nmt_excess(heap->in_use + heap->mmapped, heap->cached)
                      : 0;
        if (!nmt_heap_state_has_figures(heap->state))
            warn(taking, "the census may lack blocks of %s, whose heap is %s", heap->allocator,
                 heap->state == NMT_HEAP_SWAPPED ? "partly in swap or missing"
                                                 : "changing fast or damaged");
    }
    /* Headers and rounding are at most a fifth of a block, and a few words. */
    uint64_t accounted =
        taking->census->info.bytes * 5 / 4 + (uint64_t)listed * 4 * sizeof(uint64_t);
    if (!heaps->len)
        warn(taking, "the census found no heap of an allocator that it can read");
    else if (in_use > accounted + NMT_MIB)
        warn(taking, "the census could list only %s of the %s that are in use",
             nmt_size_label(taking->census->info.bytes).text, nmt_size_label(in_use).text);
}

static struct nmt_open_language open_language(const struct nmt_language_facts *facts)
{
    struct nmt_open_language open = {0};

    for (size_t place = 0; !open.state && (open.language = nmt_language_next(&place));)
        open.state = open.language->open(facts);
    return open;
}

static void take(struct taking *taking, const struct nmt_census_view *view,
                 const struct nmt_census_options *options)
{
    struct nmt_census *census = taking->census;
    struct nmt_block_list *blocks = census->blocks;

    nmt_block_list_seal(blocks);
    taking->modules = nmt_census_modules_new(taking->target, view->memory.vmas);
    taking->classes = nmt_classes_new(taking->modules);
    taking->graph.blocks = blocks;
    struct nmt_open_language language = taking->graph.language = open_language(
        &(struct nmt_language_facts){&view->memory, blocks, taking->modules, census->warnings});
    g_autoptr(GArray) roots = nmt_roots_find(view, census->heaps, taking->modules);
    nmt_places_note(census, view, roots);
    drop_spans(census->heaps);
    explain(taking, view, roots);
    nmt_graph_clear(&taking->graph);

    view = options->peeks ? taking->target->look(taking->target, NULL) : NULL;
    nmt_groups_make(&census->info, census->strings, taking->paths, blocks, taking->path_of,
                    view ? &view->memory : NULL);
    census->groups = taking->path_of;
    nmt_places_sum(census, options->keeps_blocks);
    warn_of_unlisted(taking, blocks->count);
    nmt_paths_free(taking->paths);
    nmt_classes_free(taking->classes);
    if (language.state)
        language.language->close(language.state);
    nmt_census_modules_free(taking->modules);
}

static void list_blocks(const struct taking *taking, const struct nmt_census_view *view)
{
    struct nmt_census *census = taking->census;
    uint64_t began = nmt_clock_now();

    census->blocks =
        nmt_block_list_new((uint32_t)MIN(taking->max_bytes / BYTES_FOR_TYPE, UINT32_MAX));
    census->heaps = nmt_allocators_read_heaps(&view->memory, census->blocks, true);
    census->listed = (began + nmt_clock_now()) / 2;
}

struct nmt_census *nmt_census_take(struct nmt_census_target *target,
                                   const struct nmt_census_options *options, GError **error)
{
    uint64_t started = nmt_clock_now();
    const struct nmt_census_view *view = target->look(target, error);
    g_autoptr(GArray) statics = view ? nmt_statics_load(&view->memory) : NULL;

    /* What those point to must be on pages that the view has. */
    if (view && target->has_run(target))
        view = target->look(target, error);
    if (!view)
        return NULL;

    struct nmt_census *census = g_new0(struct nmt_census, 1);
    struct taking taking = {census, target, .graph.earlier_statics = statics,
                            .max_bytes =
                                options->max_bytes ? options->max_bytes : target->spare_memory / 2};
    nmt_schema_init(&nmt_census_schema, &census->info);
    census->started = started;
    census->info.is_taken = true;
    census->warnings = g_ptr_array_new_with_free_func(g_free);
    census->strings = g_string_chunk_new(NMT_PAGE_SIZE);
    list_blocks(&taking, view);
    for (int tries = 1; tries < NMT_HEAP_TRIES && nmt_allocators_any_torn(census->heaps); tries++) {
        view = target->look(target, error);
        if (!view) {
            nmt_census_free(census);
            return NULL;
        }
        g_array_unref(census->heaps);
        nmt_block_list_free(census->blocks);
        list_blocks(&taking, view);
    }
    if (census->blocks->overflowed) {
        warn_of_cap(&taking, "types, holders and lost blocks");
        census->info.is_taken = false;
        drop_spans(census->heaps);
    } else {
        take(&taking, view, options);
    }
    if (!options->keeps_blocks || !census->groups)
        nmt_census_drop_blocks(census);
    census->info.duration = nmt_clock_now() - started;
    return census;
}

void nmt_census_free(struct nmt_census *census)
{
    if (!census)
        return;
    nmt_schema_clear(&nmt_census_schema, &census->info);
    g_array_unref(census->heaps);
    g_ptr_array_unref(census->warnings);
    g_string_chunk_free(census->strings);
    nmt_census_drop_blocks(census);
    g_free(census);
}
