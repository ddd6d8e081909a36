/* Every live block of a process, at nine bytes each, and which of them an address lies in. */
#pragma once

#include <stdbool.h>

#include "base/spans.h"

#define NMT_NO_BLOCK UINT32_MAX
#define NMT_PACKED_SIZE_BITS 20
#define NMT_PACKED_LARGE ((UINT64_C(1) << NMT_PACKED_SIZE_BITS) - 1)

/* Blocks that lie close together. Each slot stands for 2^shift addresses. */
struct nmt_block_zone {
    uint64_t start;
    uint64_t end;
    uint32_t first_slot;
    uint32_t last_slot;
    unsigned shift;
};

struct nmt_block_list {
    uint64_t *packed; /* the address in words, and then the size or NMT_PACKED_LARGE */
    uint32_t count;
    uint32_t capacity;
    uint32_t limit;
    bool overflowed;
    GArray *large;   /* struct nmt_span */
    GArray *dropped; /* uint64_t addresses */
    GArray *zones;
    uint32_t *slots; /* the last block that begins at or before the slot */
    uint64_t lowest;
    uint64_t extent;
};

/* Add and drop blocks in any order, and then seal it. Blocks past `limit` only set `overflowed`. */
struct nmt_block_list *nmt_block_list_new(uint32_t limit);
void nmt_block_list_free(struct nmt_block_list *list);
void nmt_block_list_add(struct nmt_block_list *list, uint64_t start, uint64_t size);
void nmt_block_list_drop(struct nmt_block_list *list, uint64_t start);
/* Sorts them, and keeps only the first of any that overlap. */
void nmt_block_list_seal(struct nmt_block_list *list);

static inline uint64_t nmt_block_start(const struct nmt_block_list *list, uint32_t block)
{
    return (list->packed[block] >> NMT_PACKED_SIZE_BITS) * sizeof(uint64_t);
}

uint64_t nmt_block_large_size(const struct nmt_block_list *list, uint32_t block);

static inline uint64_t nmt_block_size(const struct nmt_block_list *list, uint32_t block)
{
    uint64_t size = list->packed[block] & NMT_PACKED_LARGE;

    return size == NMT_PACKED_LARGE ? nmt_block_large_size(list, block) : size;
}

uint32_t nmt_block_list_search(const struct nmt_block_list *list, uint64_t address);

/* The block that holds `address`, or NMT_NO_BLOCK. Most words fail the first test. */
static inline uint32_t nmt_block_list_find(const struct nmt_block_list *list, uint64_t address)
{
    return address - list->lowest < list->extent ? nmt_block_list_search(list, address)
                                                 : NMT_NO_BLOCK;
}
