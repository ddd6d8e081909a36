/* The type of a block, from its own words, the pointer to it, and DWARF. */
#pragma once

#include "census/graph.h"
#include "census/path.h"

/* Blocks of no known type are told apart by their sizes up to this. */
#define NMT_EXACT_SIZE_BYTES 1024
#define NMT_NO_OFFSET UINT64_MAX

struct nmt_typing {
    const struct nmt_graph *graph;
    const struct nmt_classes *classes;
    struct nmt_census_modules *modules;
    GStringChunk *strings; /* each once, so that equal names are equal pointers */
};

/* The offset of a block's word, within its first element; NMT_NO_OFFSET if that tells nothing. */
uint64_t nmt_typing_offset(const struct nmt_path *source, uint16_t word);

/* Whether the pointer only leads to another node of the same container. */
bool nmt_typing_continues(const struct nmt_typing *typing, const struct nmt_path *source,
                          uint64_t offset, struct nmt_pointer pointer);

/* All but the parent and the depth of the path that the pointer leads to. */
struct nmt_path nmt_typing_follow(const struct nmt_typing *typing, const struct nmt_path *source,
                                  uint64_t offset, struct nmt_pointer pointer);
