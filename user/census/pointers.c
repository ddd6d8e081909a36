#include "census/pointers.h"

#include <math.h>
#include <string.h>

#define NEAR_BYTES 16
#define MIN_SLACK_BYTES 32
#define SHORT_STRING_BYTES 15
#define MAP_LINKS_BYTES 32
#define DEQUE_ITERATOR_WORDS 8
#define MAX_LOAD_FACTOR 64
#define LOAD_FACTOR_STEPS 1000.0

/* A pointer to the start of a block, and the words around it. */
struct spot {
    const struct nmt_block_list *blocks;
    const uint64_t *at;
    size_t before, after;
    uint64_t size; /* of the block */
};

/* Whether an allocator could have given a block of that size for the request. */
static bool fits(const struct spot *spot, uint64_t request)
{
    return request <= spot->size &&
           spot->size - request <=
               MAX(MIN_SLACK_BYTES, MAX(spot->size / 4, spot->size >= 4096 ? 4096 : 0));
}

static bool is_count(const struct spot *spot, uint64_t word)
{
    return word - 1 < spot->blocks->count;
}

static bool is_like(const struct spot *spot, uint64_t word)
{
    uint32_t block = nmt_block_list_find(spot->blocks, word);

    /* A chunk is larger than asked if the rest of it would have been too small to use. */
    return block != NMT_NO_BLOCK && nmt_block_start(spot->blocks, block) == word &&
           nmt_block_size(spot->blocks, block) - spot->size + 16 <= 32;
}

/* It has at most three decimals. By range alone, half of an address would often pass for one. */
static bool is_load_factor(uint64_t word)
{
    float factor;

    memcpy(&factor, &word, sizeof(factor));
    return factor >= 1.0F / MAX_LOAD_FACTOR && factor <= MAX_LOAD_FACTOR &&
           factor == (float)(round(factor * LOAD_FACTOR_STEPS) / LOAD_FACTOR_STEPS);
}

/* Each test lists the members of the container, from the pointer on. */
static enum nmt_link link_of(const struct spot *spot)
{
    const uint64_t *word = spot->at;

    if (spot->after < 2)
        return NMT_LINK_START;
    /* start, end, end of storage */
    if (word[1] >= word[0] && word[2] >= word[1] && word[2] > word[0] &&
        fits(spot, word[2] - word[0]))
        return NMT_LINK_VECTOR;
    /* buckets, their count, first node, count, load factor */
    if (spot->after >= 4 && word[1] && word[1] <= spot->size &&
        fits(spot, word[1] * sizeof(*word)) && word[3] <= spot->blocks->count &&
        !word[2] == !word[3] && is_load_factor(word[4]))
        return NMT_LINK_BUCKETS;
    if (spot->before && word[-1] - 1 < UINT32_MAX && is_count(spot, word[1]) &&
        is_load_factor(word[2]))
        return NMT_LINK_HASH;
    /* text, length, capacity */
    if (word[1] <= word[2] && word[2] > SHORT_STRING_BYTES && fits(spot, word[2] + 1))
        return NMT_LINK_STRING;
    /* map, its size, and two iterators that each end with a place in the map */
    if (spot->after > DEQUE_ITERATOR_WORDS && word[1] <= spot->size &&
        fits(spot, word[1] * sizeof(*word)) && word[5] - word[0] < spot->size &&
        word[9] - word[0] < spot->size)
        return NMT_LINK_DEQUE;
    /* colour, root, leftmost, rightmost, count */
    if (spot->before && spot->after >= 3 && !(uint32_t)word[-1] && spot->size > MAP_LINKS_BYTES &&
        is_count(spot, word[3]) && is_like(spot, word[1]) && is_like(spot, word[2]))
        return NMT_LINK_MAP;
    /* first, last, count */
    if (is_count(spot, word[2]) && (word[0] == word[1]) == (word[2] == 1) && is_like(spot, word[1]))
        return NMT_LINK_LIST;
    return NMT_LINK_START;
}

/* The end of a buffer, beside its start. Neighbours of one size are an array's entries instead. */
static bool ends_buffer(const struct nmt_block_list *blocks, uint32_t block, const uint64_t *word)
{
    return block && word[-1] == nmt_block_start(blocks, block - 1) &&
           word[0] - word[-1] == nmt_block_size(blocks, block - 1) &&
           word[0] - word[-1] != nmt_block_size(blocks, block);
}

size_t nmt_pointers_find(const struct nmt_block_list *blocks, const uint64_t *words, size_t count,
                         struct nmt_span self, struct nmt_pointer *found)
{
    size_t total = 0;
    size_t container_end = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i];
        uint32_t block = word - self.start < self.end - self.start
                             ? NMT_NO_BLOCK
                             : nmt_block_list_find(blocks, word);
        if (block == NMT_NO_BLOCK)
            continue;

        uint64_t offset = word - nmt_block_start(blocks, block);
        enum nmt_link link =
            offset <= NEAR_BYTES && i >= container_end ? NMT_LINK_NEAR : NMT_LINK_INSIDE;
        if (!offset && i >= container_end)
            link = link_of(
                &(struct spot){blocks, words + i, i, count - i - 1, nmt_block_size(blocks, block)});
        if (!offset && i && ends_buffer(blocks, block, words + i))
            link = NMT_LINK_INSIDE;
        if (link == NMT_LINK_VECTOR || link == NMT_LINK_MAP || link == NMT_LINK_DEQUE)
            container_end = i + (link == NMT_LINK_DEQUE ? 2 + DEQUE_ITERATOR_WORDS : 3);
        if (self.end && nmt_pointer_is_old_link(blocks, block, word, i))
            continue;
        if (!total || found[total - 1].block != block)
            found[total++] = (struct nmt_pointer){block, (uint16_t)i, link};
        else if (link > found[total - 1].link)
            found[total - 1] = (struct nmt_pointer){block, (uint16_t)i, link};
    }
    return total;
}
