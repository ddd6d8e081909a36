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

#define FAMILY_SIZE 6
#define FAMILY_ADDRESSES 6000

struct member {
    struct nmt_blocks *blocks;
    uint32_t sizes[FAMILY_ADDRESSES]; /* by address; 0 where there is no block */
};

static void strike_off_size(const struct nmt_block *block, void *sizes)
{
    uint32_t *size = (uint32_t *)sizes + block->address - 1;

    assert_int_equal(block->size, *size);
    *size = 0;
}

static void check_and_free(struct member *member)
{
    uint64_t count = 0;

    for (size_t i = 0; i < FAMILY_ADDRESSES; i++)
        count += member->sizes[i] != 0;
    assert_int_equal(nmt_blocks_count(member->blocks), count);
    nmt_blocks_each(member->blocks, strike_off_size, member->sizes);
    for (size_t i = 0; i < FAMILY_ADDRESSES; i++)
        assert_int_equal(member->sizes[i], 0);
    nmt_blocks_free(member->blocks);
}

static void change_at_random(struct member *member)
{
    uint64_t percent_full = random_below(3) * 50;

    for (uint64_t steps = random_below(UINT64_C(2) << random_below(14)); steps; steps--) {
        uint64_t address = 1 + random_below(FAMILY_ADDRESSES);
        uint32_t *size = &member->sizes[address - 1];
        struct nmt_block *found = nmt_blocks_find(member->blocks, address);

        assert_int_equal(found ? found->size : 0, *size);
        if (found)
            nmt_blocks_remove(member->blocks, found);
        *size = random_below(100) < percent_full ? 1 + (uint32_t)random_below(1000000) : 0;
        if (*size)
            nmt_blocks_add(member->blocks, &(struct nmt_block){.address = address, .size = *size});
    }
}

static void copies_stay_apart_through_random_forks_and_exits(void)
{
    FOR_ROUNDS (3) {
        g_autofree struct member *family = g_new0(struct member, FAMILY_SIZE);

        for (size_t i = 0; i < FAMILY_SIZE; i++)
            family[i].blocks = nmt_blocks_new();
        for (unsigned step = 0; step < 400; step++) {
            struct member *parent = &family[random_below(2) ? 0 : random_below(FAMILY_SIZE)];
            struct member *child = &family[random_below(FAMILY_SIZE)];

            change_at_random(parent);
            if (child != parent && random_below(2)) {
                check_and_free(child);
                *child = *parent;
                child->blocks = nmt_blocks_copy(parent->blocks);
            }
        }
        for (size_t i = 0; i < FAMILY_SIZE; i++)
            check_and_free(&family[i]);
    }
}

static void add_range(struct nmt_blocks *blocks, uint64_t first, uint64_t count)
{
    for (uint64_t i = first; i < first + count; i++)
        nmt_blocks_add(blocks, &(struct nmt_block){.address = 32 * i});
}

static void remove_range(struct nmt_blocks *blocks, uint64_t first, uint64_t count)
{
    for (uint64_t i = first; i < first + count; i++)
        nmt_blocks_remove(blocks, nmt_blocks_find(blocks, 32 * i));
}

/* The master replaces a worker, and some of its own blocks, again and again. */
static void workers_cost_less_than_their_master_however_long_it_forks(void)
{
    const uint64_t count = 200000;
    const uint64_t churn = 100;
    size_t before = __sanitizer_get_current_allocated_bytes();
    struct nmt_blocks *master = nmt_blocks_new();
    struct nmt_blocks *workers[32] = {0};

    add_range(master, 1, count);
    size_t alone = __sanitizer_get_current_allocated_bytes() - before;
    for (uint64_t forks = 0; forks < 1500; forks++) {
        struct nmt_blocks **worker = &workers[forks % G_N_ELEMENTS(workers)];

        g_clear_pointer(worker, nmt_blocks_free);
        *worker = nmt_blocks_copy(master);
        add_range(*worker, 10 * count, churn);
        remove_range(master, 1 + forks * churn, churn);
        add_range(master, 1 + count + forks * churn, churn);
        /* Old workers keep the old blocks for a while after the master has merged its changes. */
        assert_in_range(__sanitizer_get_current_allocated_bytes() - before, 0,
                        (forks < G_N_ELEMENTS(workers) ? 2 : 3) * alone);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(workers); i++)
        nmt_blocks_free(workers[i]);
    nmt_blocks_free(master);
}

static void a_child_that_frees_what_it_inherited_keeps_nothing(void)
{
    const uint64_t count = 100000;
    struct nmt_blocks *parent = nmt_blocks_new();

    add_range(parent, 1, count);
    size_t before = __sanitizer_get_current_allocated_bytes();
    struct nmt_blocks *child = nmt_blocks_copy(parent);
    remove_range(child, 1, count);
    assert_in_range(__sanitizer_get_current_allocated_bytes() - before, 0, 600 * NMT_KIB);
    assert_int_equal(nmt_blocks_count(parent), count);
    nmt_blocks_free(child);
    nmt_blocks_free(parent);
}

int main(void)
{
    return RUN_TESTS(the_table_agrees_with_glib_as_it_grows_and_shrinks,
                     a_block_costs_at_most_60_bytes_and_gives_them_back,
                     copies_stay_apart_through_random_forks_and_exits,
                     workers_cost_less_than_their_master_however_long_it_forks,
                     a_child_that_frees_what_it_inherited_keeps_nothing);
}
