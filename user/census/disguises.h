/*
 * Pointers that are not aligned, as in a packed struct, or have a tag in their high bits. So much
 * looks like one that only the very start of a block counts.
 */
#pragma once

#include "heap/block_list.h"

#define NMT_DISGUISE_AREAS 3

struct nmt_disguises {
    const struct nmt_block_list *blocks;
    uint8_t areas[NMT_DISGUISE_AREAS]; /* the sixth bytes of the blocks' addresses */
    bool has_more_areas;
    void (*found)(uint32_t block, void *data);
    void *data;
};

/* Takes `blocks`, `found` and `data`. */
void nmt_disguises_init(struct nmt_disguises *disguises);

/* Reads a little past the end of `words`, which a visitor of census/reader.h may do. */
void nmt_disguises_find(const struct nmt_disguises *disguises, const uint64_t *words, size_t count);
