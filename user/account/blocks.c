/*
 * Each shard is a stack of hash tables, called layers, and has just one until the process forks. A
 * layer with several users never changes: each puts its changes in a layer of its own on top.
 */
#include "account/blocks.h"

#include <glib.h>

#include "base/arithmetic.h"

/* Shards resize and merge one at a time, which bounds both the pause and the memory held twice. */
#define SHARD_COUNT 256
#define MIN_CAPACITY 4
/* A shared layer is this many times smaller than the one below, so the depth is logarithmic. */
#define LAYER_RATIO 4
/* As `born`, it says that the block at this address in a lower layer has been freed. */
#define TOMBSTONE UINT64_MAX

struct layer {
    struct nmt_block *slots;
    struct layer *below;
    uint32_t capacity;
    uint32_t count;  /* of slots in use, tombstones included */
    uint32_t hiding; /* how many of them hide a block of a lower layer */
    uint32_t users;  /* tables, and layers on top of it */
};

struct nmt_blocks {
    uint64_t count;
    struct layer *shards[SHARD_COUNT]; /* the top layers, or NULL */
};

static unsigned shard_index(uint64_t address)
{
    return nmt_hash_word(address) % SHARD_COUNT;
}

static uint32_t home_slot(const struct layer *layer, uint64_t address)
{
    return (uint32_t)((nmt_hash_word(address) >> 32) * layer->capacity >> 32);
}

static uint32_t next_slot(const struct layer *layer, uint32_t slot)
{
    return slot + 1 == layer->capacity ? 0 : slot + 1;
}

/* The slot that holds the address, or the empty one where it belongs. */
static struct nmt_block *probe(const struct layer *layer, uint64_t address)
{
    uint32_t slot = home_slot(layer, address);

    while (layer->slots[slot].address && layer->slots[slot].address != address)
        slot = next_slot(layer, slot);
    return &layer->slots[slot];
}

static struct nmt_block *find_from(const struct layer *layer, uint64_t address)
{
    for (; layer; layer = layer->below) {
        struct nmt_block *block = probe(layer, address);

        if (block->address)
            return block->born == TOMBSTONE ? NULL : block;
    }
    return NULL;
}

static void resize(struct layer *layer, uint32_t capacity)
{
    struct layer old = *layer;

    layer->capacity = MAX(capacity, MIN_CAPACITY);
    layer->slots = g_new0(struct nmt_block, layer->capacity);
    for (uint32_t slot = 0; slot < old.capacity; slot++)
        if (old.slots[slot].address)
            *probe(layer, old.slots[slot].address) = old.slots[slot];
    g_free(old.slots);
}

static void make_room(struct layer *layer, uint32_t more)
{
    uint64_t count = (uint64_t)layer->count + more;

    if (count * 5 > layer->capacity * UINT64_C(4))
        resize(layer, (uint32_t)MAX(layer->capacity + layer->capacity / 2, count * 5 / 4 + 1));
}

static void shrink_if_sparse(struct layer *layer)
{
    if (layer->capacity > 64 && layer->count < layer->capacity / 8)
        resize(layer, 2 * layer->count);
}

/* Later entries of the run move up into the gap, so that no mark need be left in it. */
static void erase(struct layer *layer, const struct nmt_block *entry)
{
    uint32_t gap = (uint32_t)(entry - layer->slots);

    for (uint32_t slot = next_slot(layer, gap); layer->slots[slot].address;
         slot = next_slot(layer, slot)) {
        uint32_t home = home_slot(layer, layer->slots[slot].address);
        bool stays = gap < slot ? home > gap && home <= slot : home > gap || home <= slot;

        if (!stays) {
            layer->slots[gap] = layer->slots[slot];
            gap = slot;
        }
    }
    layer->slots[gap].address = 0;
    layer->count--;
}

/* Writes a block, or the tombstone of a live one, into a layer that has room. */
static void store(struct layer *layer, const struct nmt_block *entry)
{
    struct nmt_block *slot = probe(layer, entry->address);
    bool hides = find_from(layer->below, entry->address);

    if (entry->born == TOMBSTONE && !hides) {
        erase(layer, slot);
        return;
    }
    if (!slot->address) {
        layer->count++;
        layer->hiding += hides;
    }
    *slot = *entry;
}

static void release(struct layer *layer)
{
    while (layer && !--layer->users) {
        struct layer *below = layer->below;

        g_free(layer->slots);
        g_free(layer);
        layer = below;
    }
}

static struct layer *clone_layer(const struct layer *layer)
{
    struct layer *clone = g_memdup2(layer, sizeof(*layer));

    clone->slots = g_memdup2(layer->slots, layer->capacity * sizeof(*layer->slots));
    clone->users = 1;
    if (clone->below)
        clone->below->users++;
    return clone;
}

/* Returns one unshared layer in place of the unshared `top` and the layer below it. */
static struct layer *merge_down(struct layer *top)
{
    struct layer *merged =
        top->below->users == 1 ? g_steal_pointer(&top->below) : clone_layer(top->below);

    /* Entries come in hash order, and would pile up in a table that resized along the way. */
    make_room(merged, merged->below ? top->count : top->count - top->hiding);
    for (uint32_t slot = 0; slot < top->capacity; slot++)
        if (top->slots[slot].address)
            store(merged, &top->slots[slot]);
    shrink_if_sparse(merged);
    release(top);
    return merged;
}

static bool is_sole_layer(const struct layer *layer)
{
    return layer && layer->users == 1 && !layer->below;
}

/* Whether the layer below is shared no more, or is mostly hidden. */
static bool gains_nothing_from_below(const struct layer *top)
{
    return top->below->users == 1 || top->hiding > top->below->count / 2;
}

static void change_shared(struct layer **shard, const struct nmt_block *entry)
{
    struct layer *top = *shard;

    if (!top || top->users > 1) {
        top = g_new(struct layer, 1);
        *top = (struct layer){.slots = g_new0(struct nmt_block, MIN_CAPACITY),
                              .capacity = MIN_CAPACITY,
                              .below = *shard,
                              .users = 1};
    }
    make_room(top, 1);
    store(top, entry);
    shrink_if_sparse(top);
    while (top->below && gains_nothing_from_below(top))
        top = merge_down(top);
    *shard = top;
}

struct nmt_blocks *nmt_blocks_new(void)
{
    return g_new0(struct nmt_blocks, 1);
}

struct nmt_blocks *nmt_blocks_copy(struct nmt_blocks *blocks)
{
    for (unsigned i = 0; i < SHARD_COUNT; i++) {
        struct layer *top = blocks->shards[i];

        if (!top)
            continue;
        /* Merged now, the result is shared too. Later, each user would need its own. */
        while (top->users == 1 && top->below &&
               (gains_nothing_from_below(top) || top->count >= top->below->count / LAYER_RATIO))
            top = merge_down(top);
        top->users++;
        blocks->shards[i] = top;
    }
    return g_memdup2(blocks, sizeof(*blocks));
}

void nmt_blocks_free(struct nmt_blocks *blocks)
{
    for (unsigned i = 0; i < SHARD_COUNT; i++)
        release(blocks->shards[i]);
    g_free(blocks);
}

uint64_t nmt_blocks_count(const struct nmt_blocks *blocks)
{
    return blocks->count;
}

struct nmt_block *nmt_blocks_find(const struct nmt_blocks *blocks, uint64_t address)
{
    return find_from(blocks->shards[shard_index(address)], address);
}

void nmt_blocks_add(struct nmt_blocks *blocks, const struct nmt_block *block)
{
    struct layer **shard = &blocks->shards[shard_index(block->address)];

    blocks->count++;
    if (is_sole_layer(*shard)) {
        make_room(*shard, 1);
        *probe(*shard, block->address) = *block;
        (*shard)->count++;
    } else {
        change_shared(shard, block);
    }
}

void nmt_blocks_remove(struct nmt_blocks *blocks, struct nmt_block *found)
{
    struct layer **shard = &blocks->shards[shard_index(found->address)];

    blocks->count--;
    if (is_sole_layer(*shard)) {
        erase(*shard, found);
        shrink_if_sparse(*shard);
    } else {
        change_shared(shard, &(struct nmt_block){.address = found->address, .born = TOMBSTONE});
    }
}

void nmt_blocks_each(const struct nmt_blocks *blocks,
                     void (*visit)(const struct nmt_block *block, void *data), void *data)
{
    for (unsigned i = 0; i < SHARD_COUNT; i++) {
        const struct layer *top = blocks->shards[i];
        bool any_hidden = false;

        for (const struct layer *layer = top; layer; layer = layer->below) {
            for (const struct nmt_block *entry = layer->slots;
                 entry < layer->slots + layer->capacity; entry++)
                if (entry->address && entry->born != TOMBSTONE &&
                    (!any_hidden || find_from(top, entry->address) == entry))
                    visit(entry, data);
            any_hidden |= layer->hiding > 0;
        }
    }
}
