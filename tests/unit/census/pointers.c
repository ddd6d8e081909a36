#include "census/pointers.h"

#include "unit.h"

#define BLOCKS 4096
#define BLOCK_BYTES 32
#define HEAP_AREA UINT64_C(0x7f0000000000)

static struct nmt_block_list *blocks_from(uint64_t start)
{
    struct nmt_block_list *blocks = nmt_block_list_new(BLOCKS + 1);

    for (uint64_t i = 0; i < BLOCKS; i++)
        nmt_block_list_add(blocks, start + i * BLOCK_BYTES, BLOCK_BYTES);
    nmt_block_list_seal(blocks);
    return blocks;
}

static uint64_t bits_of(float factor)
{
    uint32_t bits;

    memcpy(&bits, &factor, sizeof(bits));
    return bits;
}

static void a_hash_table_is_known_by_any_usual_load_factor(void)
{
    static const float factors[] = {1, 0.25F, 0.5F, 0.7F, 0.75F, 0.875F, 0.9F, 2, 10};
    struct nmt_block_list *blocks = blocks_from(HEAP_AREA);

    FOR_EACH (factor, factors) {
        /* The padding after the factor may hold anything. */
        uint64_t words[] = {HEAP_AREA, BLOCK_BYTES / sizeof(uint64_t), HEAP_AREA + BLOCK_BYTES, 3,
                            bits_of(*factor) | random_word() << 32};
        struct nmt_pointer found[G_N_ELEMENTS(words)];

        assert_int_equal(
            nmt_pointers_find(blocks, words, G_N_ELEMENTS(words), (struct nmt_span){0}, found), 2);
        assert_int_equal(found[0].link, NMT_LINK_BUCKETS);
        assert_int_equal(found[1].link, NMT_LINK_HASH);
    }
    nmt_block_list_free(blocks);
}

/* One heap in forty lies where the low half of each address reads as a float near 1. */
static void a_sparse_array_is_no_hash_table_wherever_the_heap_lies(void)
{
    FOR_ROUNDS (200) {
        uint64_t start = HEAP_AREA + (bits_of(0.02F) + random_below(11 << 23)) / 4096 * 4096;
        struct nmt_block_list *blocks = blocks_from(start);
        uint64_t words[256];
        struct nmt_pointer found[G_N_ELEMENTS(words)];

        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            words[i] = random_below(2) * (start + random_below(BLOCKS) * BLOCK_BYTES);
        size_t count =
            nmt_pointers_find(blocks, words, G_N_ELEMENTS(words), (struct nmt_span){0}, found);
        assert_true(count > 0);
        for (size_t i = 0; i < count; i++)
            assert_int_not_equal(found[i].link, NMT_LINK_BUCKETS);
        nmt_block_list_free(blocks);
    }
}

/* Nor is a pointer that follows a length, and has a count and another pointer after it. */
static void an_address_is_no_load_factor(void)
{
    uint64_t start = HEAP_AREA + bits_of(1.3F) / 4096 * 4096;
    struct nmt_block_list *blocks = blocks_from(start);
    uint64_t words[] = {4, start, 3, start + BLOCK_BYTES};
    struct nmt_pointer found[G_N_ELEMENTS(words)];

    assert_int_equal(
        nmt_pointers_find(blocks, words, G_N_ELEMENTS(words), (struct nmt_span){0}, found), 2);
    assert_int_equal(found[0].link, NMT_LINK_START);
    nmt_block_list_free(blocks);
}

int main(void)
{
    return RUN_TESTS(a_hash_table_is_known_by_any_usual_load_factor,
                     a_sparse_array_is_no_hash_table_wherever_the_heap_lies,
                     an_address_is_no_load_factor);
}
