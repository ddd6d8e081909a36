/*
 * The live malloc blocks of one process, by address. Written by hand because it sets the tracer's
 * memory: at most 60 bytes a block, also while it grows, and nothing kept once blocks are freed.
 * A copy shares its blocks with the original, so all copies of a table belong to one thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NMT_BLOCK_SIZE_BITS 44
#define NMT_BLOCK_THREAD_BITS 20

struct nmt_block {
    uint64_t address; /* never 0 */
    uint64_t size : NMT_BLOCK_SIZE_BITS;
    uint64_t thread : NMT_BLOCK_THREAD_BITS;
    uint64_t born; /* never UINT64_MAX */
    uint32_t site;
    uint32_t holder; /* the site of the mapping that it lay in when it was allocated, or 0 */
};

struct nmt_blocks;

struct nmt_blocks *nmt_blocks_new(void);
/* Either table may then change or be freed, and pays only for its own changes. */
struct nmt_blocks *nmt_blocks_copy(struct nmt_blocks *blocks);
void nmt_blocks_free(struct nmt_blocks *blocks);
uint64_t nmt_blocks_count(const struct nmt_blocks *blocks);

/* The block may be shared, so never write to it. It holds until the next add, remove or copy. */
struct nmt_block *nmt_blocks_find(const struct nmt_blocks *blocks, uint64_t address);

/* The address must not be present. */
void nmt_blocks_add(struct nmt_blocks *blocks, const struct nmt_block *block);
void nmt_blocks_remove(struct nmt_blocks *blocks, struct nmt_block *found);

void nmt_blocks_each(const struct nmt_blocks *blocks,
                     void (*visit)(const struct nmt_block *block, void *data), void *data);
