#include "heap/block_list.h"

#include "unit.h"

#define BLOCKS 600

static uint32_t search_slowly(const struct nmt_span *blocks, size_t count, uint64_t address)
{
    for (uint32_t i = 0; i < count; i++)
        if (blocks[i].start <= address && address < blocks[i].end)
            return i;
    return NMT_NO_BLOCK;
}

static void a_search_agrees_with_a_plain_one(void)
{
    static const uint64_t scales[] = {8, 8, 64, 64, 64, 4096, 8 * NMT_MIB};

    FOR_ROUNDS (200) {
        struct nmt_block_list *list = nmt_block_list_new(UINT32_MAX);
        struct nmt_span blocks[BLOCKS];
        size_t count = random_below(BLOCKS);
        size_t stride = RANDOM_ELEMENT(((const size_t[]){1, 1, 601, 1009}));
        uint64_t at = PAGES(1 + random_below(1 << 30));

        for (size_t i = 0; i < count; i++) {
            blocks[i].start = at + random_below(2) * random_below(RANDOM_ELEMENT(scales)) / 8 * 8;
            blocks[i].end = blocks[i].start + 1 + random_below(RANDOM_ELEMENT(scales));
            at = (blocks[i].end + 7) / 8 * 8;
        }
        for (size_t i = 0; i < count; i++) {
            const struct nmt_span *block = &blocks[i * stride % count];

            nmt_block_list_add(list, block->start, block->end - block->start);
        }
        nmt_block_list_seal(list);
        assert_int_equal(list->count, count);
        for (size_t i = 0; i < count; i++) {
            const uint64_t addresses[] = {blocks[i].start - 1, blocks[i].start, blocks[i].end - 1,
                                          blocks[i].end, random_extreme()};

            assert_int_equal(nmt_block_size(list, i), blocks[i].end - blocks[i].start);
            FOR_EACH (address, addresses)
                assert_int_equal(nmt_block_list_find(list, *address),
                                 search_slowly(blocks, count, *address));
        }
        nmt_block_list_free(list);
    }
}

static void dropped_and_overlapping_blocks_go_and_the_limit_holds(void)
{
    struct nmt_block_list *list = nmt_block_list_new(4);

    for (uint64_t start = 0x1000; start < 0x1100; start += 0x20)
        nmt_block_list_add(list, start, start == 0x1000 ? 0x28 : 0x20);
    nmt_block_list_drop(list, 0x1040);
    nmt_block_list_seal(list);
    assert_true(list->overflowed);
    assert_int_equal(list->count, 2);
    assert_int_equal(nmt_block_start(list, 1), 0x1060);
    nmt_block_list_free(list);
}

int main(void)
{
    return RUN_TESTS(a_search_agrees_with_a_plain_one,
                     dropped_and_overlapping_blocks_go_and_the_limit_holds);
}
