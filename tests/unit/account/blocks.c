#include "account/blocks.h"

#include "unit.h"

#define ADDRESS_COUNT 40000

/* ASan has it, but GCC ships no header that declares it. */
size_t __sanitizer_get_current_allocated_bytes(void);

static void strike_off(const struct nmt_block *block, void *model)
{
    void *address = GSIZE_TO_POINTER(block->address);

    assert_int_equal(GPOINTER_TO_SIZE(g_hash_table_lookup(model, address)), block->size);
    assert_true(g_hash_table_remove(model, address));
}

static void drift_towards(unsigned percent_full, struct nmt_blocks *blocks, GHashTable *model)
{
    for (unsigned step = 0; step < 3 * ADDRESS_COUNT; step++) {
        uint64_t address = 0x7f0000000000 + 16 * random_below(ADDRESS_COUNT);
        void *key = GSIZE_TO_POINTER(address);
        struct nmt_block *found = nmt_blocks_find(blocks, address);
        bool wanted = random_below(100) < percent_full;

        assert_int_equal(found ? found->size : 0,
                         GPOINTER_TO_SIZE(g_hash_table_lookup(model, key)));
        if (found && !wanted) {
            nmt_blocks_remove(blocks, found);
            g_hash_table_remove(model, key);
        } else if (!found && wanted) {
            uint64_t size = 1 + random_below((UINT64_C(1) << NMT_BLOCK_SIZE_BITS) - 1);

            nmt_blocks_add(blocks, &(struct nmt_block){.address = address, .size = size});
            g_hash_table_insert(model, key, GSIZE_TO_POINTER(size));
        }
        assert_int_equal(nmt_blocks_count(blocks), g_hash_table_size(model));
    }
}

static void the_table_agrees_with_glib_as_it_grows_and_shrinks(void)
{
    static const unsigned percents_full[] = {5, 95, 0, 50};

    FOR_ROUNDS (1) {
        g_autoptr(GHashTable) model = g_hash_table_new(NULL, NULL);
        struct nmt_blocks *blocks = nmt_blocks_new();

        FOR_EACH (percent, percents_full)
            drift_towards(*percent, blocks, model);
        struct nmt_blocks *copy = nmt_blocks_copy(blocks);
        nmt_blocks_free(blocks);
        nmt_blocks_each(copy, strike_off, model);
        assert_int_equal(g_hash_table_size(model), 0);
        nmt_blocks_free(copy);
    }
}

static void a_block_costs_at_most_60_bytes_and_gives_them_back(void)
{
    const uint64_t count = 300000;
    const uint64_t fixed_cost = 600 * NMT_KIB;
    size_t before = __sanitizer_get_current_allocated_bytes();
    struct nmt_blocks *blocks = nmt_blocks_new();

    for (uint64_t i = 1; i <= count; i++) {
        nmt_blocks_add(blocks, &(struct nmt_block){.address = 32 * i});
        if (i % 1000 == 0)
            assert_in_range(__sanitizer_get_current_allocated_bytes() - before, 0,
                            60 * i + fixed_cost);
    }
    for (uint64_t i = 1; i <= count; i++)
        nmt_blocks_remove(blocks, nmt_blocks_find(blocks, 32 * i));
    assert_in_range(__sanitizer_get_current_allocated_bytes() - before, 0, fixed_cost);
    nmt_blocks_free(blocks);
}

int main(void)
{
    return RUN_TESTS(the_table_agrees_with_glib_as_it_grows_and_shrinks,
                     a_block_costs_at_most_60_bytes_and_gives_them_back);
}
