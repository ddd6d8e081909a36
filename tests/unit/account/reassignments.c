/* Bytes that count at another site than their block, and categories that move as a whole. */
#include "account/ledger.h"
#include "base/spans.h"
#include "unit.h"

#define BASE 0x100000
#define BLOCKS 16
#define BLOCK_BYTES 1000
#define OWNERS 3
#define POOL NMT_CATEGORY_FIXED_COUNT

static uint32_t site_in(struct nmt_account *account, unsigned category, uint8_t origin)
{
    return nmt_account_site_id(
        account, (struct nmt_site_key){1, (uint16_t)category, NMT_SITE_MALLOC, origin});
}

static const struct nmt_tally *tally_of(const struct nmt_account *account, unsigned category)
{
    return &g_array_index(account->categories, struct nmt_tally, category);
}

static uint64_t address_of(uint64_t block)
{
    return BASE + PAGES(block);
}

struct model {
    bool live[BLOCKS];
    unsigned owner[BLOCKS];
    uint64_t reassigned[BLOCKS];
};

static void act(struct nmt_account *account, struct model *model)
{
    uint64_t block = random_below(BLOCKS);
    uint64_t choice = random_below(8);

    if (choice < 2) {
        nmt_account_allocate(account, &(struct nmt_allocation){.address = address_of(block),
                                                               .size = BLOCK_BYTES,
                                                               .site = site_in(account, POOL, 0)});
        model->live[block] = true;
        model->reassigned[block] = 0;
    } else if (choice == 2) {
        nmt_account_release(account, address_of(block));
        model->live[block] = false;
        model->reassigned[block] = 0;
    } else if (choice == 3) {
        g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);

        for (unsigned other = 0; other < BLOCKS; other++)
            if (random_below(2))
                g_hash_table_add(kept, GSIZE_TO_POINTER(address_of(other)));
            else
                model->reassigned[other] = 0;
        nmt_account_end_reassignments(account, kept);
    } else if (model->live[block]) {
        uint64_t asked = random_below(2 * (uint64_t)BLOCK_BYTES);

        model->owner[block] = 1 + (unsigned)random_below(OWNERS);
        model->reassigned[block] = MIN(asked, BLOCK_BYTES);
        nmt_account_reassign(account, nmt_blocks_find(account->blocks, address_of(block)),
                             site_in(account, POOL + model->owner[block], 0), asked);
    }
}

static void check(const struct nmt_account *account, const struct model *model)
{
    uint64_t bytes[OWNERS + 1] = {0};
    uint64_t count = 0;
    g_autoptr(GArray) resident = nmt_spans_new();

    for (unsigned block = 0; block < BLOCKS; block++) {
        count += model->live[block];
        bytes[0] += model->live[block] ? BLOCK_BYTES - model->reassigned[block] : 0;
        bytes[model->owner[block]] += model->reassigned[block];
    }
    nmt_spans_add(resident, BASE, address_of(BLOCKS));
    nmt_spans_seal(resident);
    struct nmt_ledger *ledger =
        nmt_ledger_new(account, &(struct nmt_ledger_facts){.resident = resident});
    for (unsigned owner = 0; owner <= OWNERS; owner++) {
        const struct nmt_usage *row =
            &g_array_index(ledger->categories, struct nmt_usage, POOL + owner);

        assert_int_equal(row->malloc.bytes, bytes[owner]);
        assert_int_equal(row->resident, bytes[owner]);
        assert_int_equal(row->malloc.count, owner ? 0 : count);
        assert_int_equal(tally_of(account, POOL + owner)->reassigned, owner ? bytes[owner] : 0);
        assert_true(row->malloc.peak_bytes >= row->malloc.bytes);
    }
    assert_int_equal(ledger->total.malloc.bytes, count * BLOCK_BYTES);
    assert_int_equal(ledger->total.resident, PAGES(BLOCKS));
    nmt_ledger_free(ledger);
}

static void reassignments_move_bytes_and_leave_counts(void)
{
    FOR_ROUNDS (50) {
        struct nmt_account *account = nmt_account_new(0, BLOCKS);
        struct model model = {0};

        site_in(account, POOL + OWNERS, 0);
        nmt_account_map(account,
                        &(struct nmt_region){.start = BASE,
                                             .end = address_of(BLOCKS),
                                             .site = site_in(account, NMT_CATEGORY_ALLOCATOR, 0),
                                             .prot = 1});
        for (int step = 0; step < 100; step++) {
            act(account, &model);
            if (!random_below(20)) {
                struct nmt_account *copy = nmt_account_copy(account);

                nmt_account_free(account);
                account = copy;
            }
            check(account, &model);
        }
        nmt_account_free(account);
    }
}

static void a_diverted_category_takes_its_past_and_its_builtin_sites(void)
{
    struct nmt_account *account = nmt_account_new(0, BLOCKS);
    uint32_t old = site_in(account, POOL, NMT_ORIGIN_BUILTIN);

    nmt_account_allocate(account,
                         &(struct nmt_allocation){.address = BASE, .size = 10, .site = old});
    nmt_account_divert(account, POOL, POOL + 1);
    assert_int_equal(tally_of(account, POOL)->malloc.peak_bytes, 0);
    assert_int_equal(tally_of(account, POOL + 1)->malloc.bytes, 10);
    assert_int_equal(site_in(account, POOL, NMT_ORIGIN_BUILTIN), old);
    assert_int_equal(
        nmt_account_site(account, site_in(account, POOL, NMT_ORIGIN_RUNTIME))->key.category, POOL);

    nmt_account_release(account, BASE);
    assert_int_equal(tally_of(account, POOL + 1)->malloc.bytes, 0);
    nmt_account_free(account);
}

int main(void)
{
    return RUN_TESTS(reassignments_move_bytes_and_leave_counts,
                     a_diverted_category_takes_its_past_and_its_builtin_sites);
}
