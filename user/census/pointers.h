/* The pointers among some words, and which of them belong to a container of libstdc++. */
#pragma once

#include "heap/block_list.h"

/* From NMT_LINK_STRING on it is a guess from the words around the pointer. */
enum nmt_link {
    NMT_LINK_INSIDE, /* also a pointer past the end of the block before */
    NMT_LINK_NEAR,   /* after a tag or a short header */
    NMT_LINK_START,
    NMT_LINK_STRING,
    NMT_LINK_VECTOR,
    NMT_LINK_MAP,
    NMT_LINK_LIST,
    NMT_LINK_HASH,
    NMT_LINK_BUCKETS,
    NMT_LINK_DEQUE,
    NMT_LINK_DEQUE_CHUNK, /* never found, but follows from NMT_LINK_DEQUE */
    NMT_LINK_COUNT
};

struct nmt_pointer {
    uint32_t block;
    uint16_t word;
    uint8_t link;
};

/* Fills in `found`, which has room for `count`, and returns how many. Those into `self` are left
 * out. */
size_t nmt_pointers_find(const struct nmt_block_list *blocks, const uint64_t *words, size_t count,
                         struct nmt_span self, struct nmt_pointer *found);

/* Where a chunk's header overlaps the block before it, free lists point at that block's last word.
 */
static inline bool nmt_pointer_may_be_link(const struct nmt_block_list *blocks, uint32_t block,
                                           uint64_t word)
{
    uint64_t offset = word - nmt_block_start(blocks, block);

    return offset && word % 16 == 0 && offset + sizeof(word) == nmt_block_size(blocks, block);
}

/* A block that was once free may still begin with such links, which hold nothing. */
static inline bool nmt_pointer_is_old_link(const struct nmt_block_list *blocks, uint32_t block,
                                           uint64_t word, uint64_t index)
{
    return index < 2 && nmt_pointer_may_be_link(blocks, block, word);
}
