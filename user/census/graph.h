/* The first pass over a process: what each block looks like, and every pointer to one. */
#pragma once

#include <string.h>

#include "census/classes.h"
#include "census/pointers.h"
#include "census/roots.h"

/* What a block's first words look like. Higher values are NMT_SHAPE_CLASSES plus a class's number.
 */
enum nmt_shape {
    NMT_SHAPE_NONE,
    NMT_SHAPE_TEXT,
    NMT_SHAPE_MAP_NODE,
    NMT_SHAPE_LIST_NODE,
    NMT_SHAPE_CLASSES = NMT_SHAPE_LIST_NODE
};

/* A later word's index is kept modulo this, which the length of most elements divides. */
#define NMT_EXACT_WORDS 10000
#define NMT_WORD_PERIOD 55440

struct nmt_root_pointer {
    uint64_t address; /* of the pointer itself */
    uint32_t block;
    uint32_t root : 28;
    uint32_t link : 4;
};

/* Of an object's buffer; all zeros if that is not known. */
struct nmt_used_words {
    uint16_t first : 3;
    uint16_t limit : 13; /* one more than the first word that is not used */
};

struct nmt_graph {
    const struct nmt_block_list *blocks;
    struct nmt_open_language language;
    /* Globals from before the blocks were listed. A list's newer head would be in no block. */
    const GArray *earlier_statics;
    uint16_t *shapes; /* these three by block */
    uint16_t *digests;
    uint32_t *first_pointers;    /* and one more for the end */
    struct nmt_used_words *used; /* by block, with a language */
    uint8_t *pointers;           /* struct nmt_pointer, without their padding */
    size_t pointer_count;
    GArray *root_pointers; /* in the order of the roots, and only those that beat an earlier one */
    uint64_t hidden_bytes;
    GArray *unreadable; /* a sealed span set */
};

#define NMT_POINTER_BYTES 7

static inline struct nmt_pointer nmt_graph_pointer(const struct nmt_graph *graph, size_t index)
{
    struct nmt_pointer pointer;

    memcpy(&pointer, graph->pointers + index * NMT_POINTER_BYTES, sizeof(pointer));
    return pointer;
}

/* NULL for a block that is no object of the language. */
static inline const struct nmt_object_kind *
nmt_graph_kind(const struct nmt_graph *graph, const struct nmt_classes *classes, uint32_t block)
{
    return graph->language.state && graph->shapes[block] > NMT_SHAPE_CLASSES
               ? nmt_classes_get(classes, graph->shapes[block] - NMT_SHAPE_CLASSES)->kind
               : NULL;
}

/* Takes the first three members. Returns false, with only the shapes, if the pointers need over
 * `max_bytes`. */
bool nmt_graph_scan(struct nmt_graph *graph, const struct nmt_census_view *view,
                    const GArray *roots, struct nmt_classes *classes, uint64_t max_bytes);

/* What the pointers take. */
uint64_t nmt_graph_bytes(const struct nmt_graph *graph);
void nmt_graph_drop_pointers(struct nmt_graph *graph);
void nmt_graph_clear(struct nmt_graph *graph);
