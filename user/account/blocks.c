#include "account/blocks.h"

#include <glib.h>

#include "base/arithmetic.h"

/* Shards resize one at a time, which bounds both the pause and the memory held twice. */
#define SHARD_COUNT 256
#define MIN_CAPACITY 8

struct shard {
    struct nmt_block *slots;
    uint32_t capacity;
    uint32_t count;
};

struct nmt_blocks {
    uint64_t count;
    struct shard shards[SHARD_COUNT];
};

static unsigned shard_index(uint64_t address)
{
    return nmt_hash_word(address) % SHARD_COUNT;
}

static uint32_t home_slot(const struct shard *shard, uint64_t address)
{
    return (uint32_t)((nmt_hash_word(address) >> 32) * shard->capacity >> 32);
}

static uint32_t next_slot(const struct shard *shard, uint32_t slot)
{
    return slot + 1 == shard->capacity ? 0 : slot + 1;
}

/* The slot that holds the address, or the empty one where it belongs. */
static struct nmt_block *probe(const struct shard *shard, uint64_t address)
{
    uint32_t slot = home_slot(shard, address);

    while (shard->slots[slot].address && shard->slots[slot].address != address)
        slot = next_slot(shard, slot);
    return &shard->slots[slot];
}

static void resize(struct shard *shard, uint32_t capacity)
{
    struct shard old = *shard;

    shard->capacity = MAX(capacity, MIN_CAPACITY);
    shard->slots = g_new0(struct nmt_block, shard->capacity);
    for (uint32_t slot = 0; slot < old.capacity; slot++)
        if (old.slots[slot].address)
            *probe(shard, old.slots[slot].address) = old.slots[slot];
    g_free(old.slots);
}

struct nmt_blocks *nmt_blocks_new(void)
{
    return g_new0(struct nmt_blocks, 1);
}

struct nmt_blocks *nmt_blocks_copy(const struct nmt_blocks *blocks)
{
    struct nmt_blocks *copy = g_memdup2(blocks, sizeof(*blocks));

    for (struct shard *shard = copy->shards; shard < copy->shards + SHARD_COUNT; shard++)
        shard->slots = g_memdup2(shard->slots, shard->capacity * sizeof(*shard->slots));
    return copy;
}

void nmt_blocks_free(struct nmt_blocks *blocks)
{
    for (unsigned i = 0; i < SHARD_COUNT; i++)
        g_free(blocks->shards[i].slots);
    g_free(blocks);
}

uint64_t nmt_blocks_count(const struct nmt_blocks *blocks)
{
    return blocks->count;
}

struct nmt_block *nmt_blocks_find(const struct nmt_blocks *blocks, uint64_t address)
{
    const struct shard *shard = &blocks->shards[shard_index(address)];
    struct nmt_block *block = shard->count ? probe(shard, address) : NULL;

    return block && block->address ? block : NULL;
}

void nmt_blocks_add(struct nmt_blocks *blocks, const struct nmt_block *block)
{
    struct shard *shard = &blocks->shards[shard_index(block->address)];

    if ((shard->count + UINT64_C(1)) * 5 > shard->capacity * UINT64_C(4))
        resize(shard, shard->capacity + shard->capacity / 2);
    *probe(shard, block->address) = *block;
    shard->count++;
    blocks->count++;
}

/* Later blocks of the run move up into the gap, so there are no tombstones to pile up. */
void nmt_blocks_remove(struct nmt_blocks *blocks, struct nmt_block *found)
{
    struct shard *shard = &blocks->shards[shard_index(found->address)];
    uint32_t gap = (uint32_t)(found - shard->slots);

    for (uint32_t slot = next_slot(shard, gap); shard->slots[slot].address;
         slot = next_slot(shard, slot)) {
        uint32_t home = home_slot(shard, shard->slots[slot].address);
        bool stays = gap < slot ? home > gap && home <= slot : home > gap || home <= slot;

        if (!stays) {
            shard->slots[gap] = shard->slots[slot];
            gap = slot;
        }
    }
    shard->slots[gap].address = 0;
    shard->count--;
    blocks->count--;
    if (shard->capacity > 8 * MIN_CAPACITY && shard->count < shard->capacity / 8)
        resize(shard, shard->capacity / 4);
}

void nmt_blocks_each(const struct nmt_blocks *blocks,
                     void (*visit)(const struct nmt_block *block, void *data), void *data)
{
    for (const struct shard *shard = blocks->shards; shard < blocks->shards + SHARD_COUNT; shard++)
        for (uint32_t slot = 0; slot < shard->capacity; slot++)
            if (shard->slots[slot].address)
                visit(&shard->slots[slot], data);
}
