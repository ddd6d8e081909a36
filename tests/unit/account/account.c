#include "account/account.h"

#include "unit.h"

#define SLOT_COUNT 64
#define SITE_COUNT 6
#define CATEGORY_COUNT 3
#define FIRST_CATEGORY NMT_CATEGORY_FIXED_COUNT
#define HEAP 0x100000

/* Rows are the sites, then the categories, then the total. */
#define ROW_COUNT (SITE_COUNT + CATEGORY_COUNT + 1)

struct model {
    struct nmt_allocation live[SLOT_COUNT];
    struct nmt_malloc_usage rows[ROW_COUNT];
};

static uint32_t site_of(struct nmt_account *account, unsigned stack, enum nmt_site_kind kind)
{
    return nmt_account_site_id(
        account,
        (struct nmt_site_key){stack + 1, FIRST_CATEGORY + stack % CATEGORY_COUNT, kind, 0});
}

static bool counts_in(const struct nmt_allocation *block, unsigned row)
{
    unsigned site = block->site - 1;

    return block->address &&
           (row == site || row == SITE_COUNT + site % CATEGORY_COUNT || row == ROW_COUNT - 1);
}

/* The model adds every block up again after each call. */
static void recount(struct model *model, const struct nmt_allocation *call)
{
    for (unsigned row = 0; row < ROW_COUNT; row++) {
        struct nmt_malloc_usage *usage = &model->rows[row];

        usage->bytes = usage->count = 0;
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
            usage->bytes += counts_in(&model->live[slot], row) ? model->live[slot].size : 0;
            usage->count += counts_in(&model->live[slot], row);
        }
        if (!counts_in(call, row))
            continue;
        usage->allocations++;
        usage->allocated_bytes += call->size;
        if (usage->bytes >= usage->peak_bytes) {
            usage->peak_bytes = usage->bytes;
            usage->peak_count = usage->count;
        }
    }
}

static const struct nmt_tally *tally_of(const struct nmt_account *account, unsigned row)
{
    if (row < SITE_COUNT)
        return &nmt_account_site(account, row + 1)->tally;
    return row == ROW_COUNT - 1 ? &account->total
                                : &g_array_index(account->categories, struct nmt_tally,
                                                 FIRST_CATEGORY + row - SITE_COUNT);
}

/* A malloc, a free or a realloc; the old block may be one that was never seen. */
static void make_random_call(struct nmt_account *account, struct model *model, uint64_t now)
{
    uint64_t old = random_below(SLOT_COUNT);
    uint64_t slot = random_below(SLOT_COUNT);
    struct nmt_allocation call = {.entered = now, .returned = now};

    if (random_below(2)) {
        call.old_address = HEAP + PAGES(old);
        model->live[old].address = 0;
    }
    if (!model->live[slot].address && random_below(4)) {
        call.address = HEAP + PAGES(slot);
        call.size = random_below(PAGES(1));
        call.site = 1 + random_below(SITE_COUNT);
        model->live[slot] = call;
    }
    if (call.address || random_below(2))
        nmt_account_allocate(account, &call);
    else
        nmt_account_release(account, call.old_address);
    recount(model, &call);
}

static void counters_and_peaks_agree_with_a_recount_also_in_a_copy(void)
{
    FOR_ROUNDS (20) {
        struct nmt_account *account = nmt_account_new(0, SLOT_COUNT);
        struct model model = {0};

        for (unsigned stack = 0; stack < SITE_COUNT; stack++)
            assert_int_equal(site_of(account, stack, NMT_SITE_MALLOC), stack + 1);
        for (uint64_t now = 1; now <= 500; now++) {
            struct nmt_account *original = account;

            if (now % 100 == 0) {
                account = nmt_account_copy(original);
                nmt_account_free(original);
            }
            make_random_call(account, &model, now);
            for (unsigned row = 0; row < ROW_COUNT; row++)
                assert_memory_equal(&tally_of(account, row)->malloc, &model.rows[row],
                                    sizeof(model.rows[row]));
        }
        nmt_account_free(account);
    }
}

static void calls_add_up_in_any_order_that_threads_can_report_them(void)
{
    /* Each call is {address, size, old_address, entered, returned}. */
    static const struct {
        uint64_t max_blocks;
        uint64_t calls[3][5];
        uint64_t bytes, count, peak_bytes, untracked_bytes;
    } cases[] = {
        /* A realloc never holds both blocks, whether it moves or not. */
        {9, {{16, 100, 0, 1, 2}, {32, 150, 16, 3, 4}}, 150, 1, 150, 0},
        {9, {{16, 100, 0, 1, 2}, {16, 40, 16, 3, 4}}, 40, 1, 100, 0},
        /* Another thread gets the old address, and says so before the realloc returns. */
        {9, {{16, 100, 0, 1, 2}, {16, 7, 0, 4, 5}, {32, 150, 16, 3, 6}}, 157, 2, 157, 0},
        {9, {{16, 100, 0, 1, 2}, {16, 7, 0, 4, 5}, {0, 0, 16, 3, 6}}, 7, 1, 100, 0},
        /* The old block predates the trace. */
        {9, {{32, 150, 16, 3, 4}}, 150, 1, 150, 0},
        /* A full table counts further calls apart, but still follows the blocks that it has. */
        {2, {{16, 1, 0, 1, 2}, {32, 2, 0, 3, 4}, {48, 4, 0, 5, 6}}, 3, 2, 3, 4},
        {1, {{16, 1, 0, 1, 2}, {32, 2, 0, 3, 4}, {48, 4, 16, 5, 6}}, 4, 1, 4, 2},
        /* A size that a block cannot store is not cut short. */
        {9, {{16, 1UL << NMT_BLOCK_SIZE_BITS, 0, 1, 2}}, 0, 0, 0, 1UL << NMT_BLOCK_SIZE_BITS},
    };

    FOR_EACH (row, cases) {
        struct nmt_account *account = nmt_account_new(0, row->max_blocks);
        uint32_t site = site_of(account, 0, NMT_SITE_MALLOC);

        for (size_t i = 0; i < G_N_ELEMENTS(row->calls); i++) {
            const uint64_t *call = row->calls[i];

            nmt_account_allocate(account, &(struct nmt_allocation){call[0], call[1], call[2],
                                                                   call[3], call[4], site, 0});
        }
        assert_int_equal(account->total.malloc.bytes, row->bytes);
        assert_int_equal(account->total.malloc.count, row->count);
        assert_int_equal(account->total.malloc.peak_bytes, row->peak_bytes);
        assert_int_equal(
            g_array_index(account->categories, struct nmt_tally, NMT_CATEGORY_UNTRACKED)
                .malloc.allocated_bytes,
            row->untracked_bytes);
        nmt_account_free(account);
    }
}

static void one_stack_under_two_categories_is_two_sites(void)
{
    struct nmt_account *account = nmt_account_new(0, 1);
    struct nmt_site_key key = {5, FIRST_CATEGORY, NMT_SITE_MALLOC, NMT_ORIGIN_RULE};
    uint32_t first = nmt_account_site_id(account, key);

    key.category++;
    assert_int_not_equal(nmt_account_site_id(account, key), first);
    key.category--;
    key.origin = NMT_ORIGIN_MODULE;
    assert_int_equal(nmt_account_site_id(account, key), first);
    nmt_account_free(account);
}

static void the_peak_of_an_allocators_mapping_is_net_of_its_block(void)
{
    struct nmt_account *account = nmt_account_new(0, 1);
    struct nmt_region backing = {.start = HEAP,
                                 .end = HEAP + NMT_MIB + PAGES(1),
                                 .site = site_of(account, 0, NMT_SITE_MMAP),
                                 .prot = 1,
                                 .kind = NMT_MAPPING_ALLOCATOR};
    struct nmt_allocation block = {
        .address = HEAP + 16, .size = NMT_MIB, .site = site_of(account, 1, NMT_SITE_MALLOC)};

    for (int i = 0; i < 2; i++) {
        nmt_account_map(account, &backing);
        nmt_account_allocate(account, &block);
        nmt_account_release(account, block.address);
        nmt_regions_unmap(account->regions, backing.start, backing.end, 0);
    }
    assert_int_equal(account->total.peak_committed, PAGES(1));
    assert_int_equal(account->total.committed, 0);
    nmt_account_free(account);
}

static void a_threads_row_is_reused_only_once_its_blocks_are_gone(void)
{
    struct nmt_account *account = nmt_account_new(0, 1);
    uint32_t row = nmt_account_add_thread(account, 100, "worker");

    nmt_account_allocate(
        account, &(struct nmt_allocation){
                     .address = HEAP, .site = site_of(account, 0, NMT_SITE_MALLOC), .thread = row});
    nmt_account_retire_thread(account, row);
    assert_int_not_equal(nmt_account_add_thread(account, 101, "second"), row);
    nmt_account_release(account, HEAP);
    assert_int_equal(nmt_account_add_thread(account, 102, "third"), row);
    nmt_account_free(account);
}

int main(void)
{
    return RUN_TESTS(counters_and_peaks_agree_with_a_recount_also_in_a_copy,
                     calls_add_up_in_any_order_that_threads_can_report_them,
                     one_stack_under_two_categories_is_two_sites,
                     the_peak_of_an_allocators_mapping_is_net_of_its_block,
                     a_threads_row_is_reused_only_once_its_blocks_are_gone);
}
