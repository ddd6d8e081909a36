#include "census/graph.h"

#include "census/reader.h"
#include "heap/statics.h"

#define WINDOW_WORDS (NMT_WINDOW_BYTES / sizeof(uint64_t))
#define LOWEST_POINTER 0x10000
#define POINTER_LIMIT (UINT64_C(1) << 47)
#define TEXT_BYTES 8
#define MAX_CLASSES (UINT16_MAX - NMT_SHAPE_CLASSES)

struct scan {
    struct nmt_graph *graph;
    struct nmt_word_reader reader;
    struct nmt_classes *classes;
    uint64_t max_bytes;
    size_t capacity; /* of the pointers */
    bool keeps_pointers;
    struct nmt_pointer *found; /* in one window */

    uint32_t block;
    struct nmt_span extent;
    struct nmt_recognition known;
    const struct nmt_root *root;
    uint32_t root_index;
    uint8_t *best_links; /* by block: one more than that of the best root pointer so far */
};

static bool could_be_pointer(uint64_t word)
{
    return word - LOWEST_POINTER < POINTER_LIMIT && word % sizeof(word) == 0;
}

static bool is_text_at(const char *bytes)
{
    const char *end;

    for (size_t i = 0; i < TEXT_BYTES; i++)
        if ((uint8_t)bytes[i] < ' ' && !g_ascii_isspace(bytes[i]))
            return false;
    /* The last character may be cut. */
    g_utf8_validate_len(bytes, TEXT_BYTES, &end);
    return end - bytes >= TEXT_BYTES - 2;
}

/* Some strings have a few bytes of length before them. */
static bool is_text(const uint64_t *words, size_t count)
{
    const char *bytes = (const char *)words;

    return bytes[TEXT_BYTES - 1] &&
           (is_text_at(bytes) || (count > 1 && (is_text_at(bytes + 1) || is_text_at(bytes + 3) ||
                                                is_text_at(bytes + 5))));
}

static uint16_t shape_of(const struct scan *scan, const uint64_t *words, size_t count)
{
    if (!count)
        return NMT_SHAPE_NONE;
    /* The half word after its colour is padding, and may be anything. */
    if (count > 4 && (uint32_t)words[0] <= 1 && could_be_pointer(words[1]) &&
        (!words[2] || could_be_pointer(words[2])) && (!words[3] || could_be_pointer(words[3])))
        return NMT_SHAPE_MAP_NODE;
    if (could_be_pointer(words[0])) {
        uint32_t class =
            nmt_classes_find(scan->classes, scan->reader.window.memory, words[0], MAX_CLASSES);
        if (class)
            return (uint16_t)(NMT_SHAPE_CLASSES + class);
        return count > 2 && could_be_pointer(words[1]) ? NMT_SHAPE_LIST_NODE : NMT_SHAPE_NONE;
    }
    return is_text(words, count) ? NMT_SHAPE_TEXT : NMT_SHAPE_NONE;
}

uint64_t nmt_graph_bytes(const struct nmt_graph *graph)
{
    return graph->pointer_count * NMT_POINTER_BYTES +
           (graph->root_pointers ? graph->root_pointers->len * sizeof(struct nmt_root_pointer) : 0);
}

/* Room for the pointers of a whole window; NULL once they have been given up. */
static struct nmt_pointer *make_room(struct scan *scan)
{
    struct nmt_graph *graph = scan->graph;

    if (scan->keeps_pointers &&
        (nmt_graph_bytes(graph) > scan->max_bytes || graph->pointer_count > INT32_MAX)) {
        scan->keeps_pointers = false;
        nmt_graph_drop_pointers(graph);
    }
    if (!scan->keeps_pointers)
        return NULL;
    if (graph->pointer_count + WINDOW_WORDS > scan->capacity) {
        scan->capacity = 2 * scan->capacity + WINDOW_WORDS;
        graph->pointers = g_realloc(graph->pointers, (scan->capacity + 1) * NMT_POINTER_BYTES);
    }
    return scan->found;
}

static void note_buffer(const struct nmt_graph *graph, struct nmt_span used)
{
    uint32_t block = nmt_block_list_find(graph->blocks, used.start);
    uint64_t start = block == NMT_NO_BLOCK ? 0 : nmt_block_start(graph->blocks, block);
    uint64_t first = (used.start - start) / sizeof(uint64_t);
    uint64_t limit = (used.end - start) / sizeof(uint64_t) + 1;
    struct nmt_used_words words = {first & 7, limit & 0x1fff};

    if (start && words.first == first && words.limit == limit)
        graph->used[block] = words;
}

static void recognise(struct scan *scan, const uint64_t *words, size_t count)
{
    struct nmt_open_language open = scan->graph->language;

    if (open.state)
        scan->known = open.language->recognise(open.state, scan->block, words, count);
    struct nmt_object_kind *kind = scan->known.kind;
    uint32_t class = kind && !kind->shape ? nmt_classes_add(scan->classes, kind, MAX_CLASSES) : 0;

    if (class)
        kind->shape = (uint16_t)(NMT_SHAPE_CLASSES + class);
    if (kind)
        kind->count++;
    if (scan->known.buffer.start)
        note_buffer(scan->graph, scan->known.buffer);
    scan->graph->shapes[scan->block] = kind ? kind->shape : shape_of(scan, words, count);
}

/* `index` is that of the first word in its block. */
static void keep_pointers(struct scan *scan, const uint64_t *words, size_t count, uint64_t index,
                          struct nmt_span self)
{
    struct nmt_graph *graph = scan->graph;
    const struct nmt_pointer *found = scan->found;
    size_t total = nmt_pointers_find(graph->blocks, words, count, self, scan->found);

    for (size_t i = 0; i < total; i++) {
        uint64_t word = index + found[i].word;

        if (word >= NMT_EXACT_WORDS)
            word = NMT_EXACT_WORDS + (word - NMT_EXACT_WORDS) % NMT_WORD_PERIOD;
        uint8_t *stored = graph->pointers + graph->pointer_count++ * NMT_POINTER_BYTES;

        memcpy(stored, &found[i].block, sizeof(found->block));
        memcpy(stored + offsetof(struct nmt_pointer, word), &(uint16_t){word}, sizeof(found->word));
        stored[offsetof(struct nmt_pointer, link)] = found[i].link;
    }
}

static void keep_first_pointers(struct scan *scan, const uint64_t *words, size_t count)
{
    const struct nmt_object_kind *kind = scan->known.kind;
    size_t first = kind ? kind->offset / sizeof(*words) : 0;
    size_t used = (scan->known.used_bytes + sizeof(*words) - 1) / sizeof(*words);

    if (first)
        keep_pointers(scan, words, first - kind->links_bytes / sizeof(*words), 0, scan->extent);
    keep_pointers(scan, words + first, (used > first ? MIN(used, count) : count) - first, first,
                  scan->extent);
}

static void scan_block(const uint64_t *words, size_t count, uint64_t index, void *data)
{
    struct scan *scan = data;
    struct nmt_graph *graph = scan->graph;

    if (!index)
        recognise(scan, words, count);
    if (!make_room(scan))
        return;
    graph->digests[scan->block] = nmt_words_digest(graph->digests[scan->block], words, count);
    if (index)
        keep_pointers(scan, words, count, index, (struct nmt_span){0});
    else
        keep_first_pointers(scan, words, count);
}

static void scan_root(const uint64_t *words, size_t count, uint64_t index, void *data)
{
    struct scan *scan = data;
    struct nmt_pointer *found = make_room(scan);
    size_t total =
        found ? nmt_pointers_find(scan->graph->blocks, words, count, (struct nmt_span){0}, found)
              : 0;

    for (size_t i = 0; i < total; i++) {
        struct nmt_root_pointer pointer = {(scan->root->start & ~UINT64_C(7)) +
                                               (index + found[i].word) * sizeof(*words),
                                           found[i].block, scan->root_index, found[i].link};

        if (scan->best_links[pointer.block] <= pointer.link) {
            scan->best_links[pointer.block] = pointer.link + 1;
            g_array_append_val(scan->graph->root_pointers, pointer);
        }
    }
}

static void scan_earlier_globals(struct scan *scan)
{
    const GArray *statics = scan->graph->earlier_statics;
    uint64_t start = scan->root->start & ~UINT64_C(7);

    for (guint i = nmt_ranges_search(statics, start); i < statics->len; i++) {
        const struct nmt_static_data *data = &g_array_index(statics, struct nmt_static_data, i);
        uint64_t end = MIN(data->end, scan->root->end);

        if (data->start >= end)
            break;
        for (uint64_t at = MAX(start, data->start); at < end; at += NMT_WINDOW_BYTES)
            scan_root(data->words + (at - data->start) / sizeof(uint64_t),
                      MIN(end - at, NMT_WINDOW_BYTES) / sizeof(uint64_t),
                      (at - start) / sizeof(uint64_t), scan);
    }
}

static void scan_roots(struct scan *scan, const GArray *roots)
{
    g_autofree uint8_t *best_links = scan->best_links = g_malloc0(scan->graph->blocks->count + 1);

    for (; scan->root_index < roots->len && scan->keeps_pointers; scan->root_index++) {
        scan->root = &g_array_index(roots, struct nmt_root, scan->root_index);
        nmt_word_reader_visit_root(&scan->reader, scan->root, scan_root, scan);
        if (scan->root->kind == NMT_ROOT_GLOBAL)
            scan_earlier_globals(scan);
    }
}

bool nmt_graph_scan(struct nmt_graph *graph, const struct nmt_census_view *view,
                    const GArray *roots, struct nmt_classes *classes, uint64_t max_bytes)
{
    const struct nmt_block_list *blocks = graph->blocks;
    struct scan scan = {
        .graph = graph, .classes = classes, .max_bytes = max_bytes, .keeps_pointers = max_bytes};

    g_autofree struct nmt_pointer *found = scan.found = g_new0(struct nmt_pointer, WINDOW_WORDS);
    graph->shapes = g_new0(uint16_t, blocks->count + 1);
    graph->digests = g_new0(uint16_t, blocks->count + 1);
    graph->first_pointers = g_new0(uint32_t, blocks->count + 1);
    graph->used = graph->language.state ? g_new0(struct nmt_used_words, blocks->count + 1) : NULL;
    graph->root_pointers = g_array_new(FALSE, FALSE, sizeof(struct nmt_root_pointer));
    nmt_word_reader_init(&scan.reader, &view->memory);
    /* A program without malloc has nothing for them to point to. */
    if (blocks->count || scan.reader.may_hide)
        scan_roots(&scan, roots);
    for (; scan.block < blocks->count; scan.block++) {
        scan.extent.start = nmt_block_start(blocks, scan.block);
        scan.extent.end = scan.extent.start + nmt_block_size(blocks, scan.block);
        nmt_word_reader_visit(&scan.reader, scan.extent.start, scan.extent.end - scan.extent.start,
                              scan_block, &scan);
        if (scan.keeps_pointers)
            graph->first_pointers[scan.block + 1] = (uint32_t)graph->pointer_count;
    }
    graph->hidden_bytes = scan.reader.hidden_bytes;
    graph->unreadable = g_array_ref(scan.reader.window.failed);
    nmt_spans_seal(graph->unreadable);
    nmt_word_reader_clear(&scan.reader);
    return scan.keeps_pointers;
}

void nmt_graph_drop_pointers(struct nmt_graph *graph)
{
    g_clear_pointer(&graph->first_pointers, g_free);
    g_clear_pointer(&graph->pointers, g_free);
    g_clear_pointer(&graph->root_pointers, g_array_unref);
    graph->pointer_count = 0;
}

void nmt_graph_clear(struct nmt_graph *graph)
{
    nmt_graph_drop_pointers(graph);
    g_clear_pointer(&graph->shapes, g_free);
    g_clear_pointer(&graph->digests, g_free);
    g_clear_pointer(&graph->used, g_free);
    g_clear_pointer(&graph->unreadable, g_array_unref);
}
