/* A runtime's shares of a mapping, against a count of its pages. */
#include "account/ledger.h"
#include "unit.h"

#define BASE (64 * NMT_MIB)
#define PAGE_COUNT 256
#define ARENA_PAGES 200
#define UNPLACED PAGES(20)

enum {
    SIDE = NMT_CATEGORY_FIXED_COUNT,
    MAIN,
    TABLES,
    ROWS
};

static uint32_t site_in(struct nmt_account *account, uint16_t category, enum nmt_site_kind kind)
{
    return nmt_account_site_id(account, (struct nmt_site_key){1, category, kind, 0});
}

static void each_page_goes_to_its_share_even_if_a_fault_was_sampled(void)
{
    FOR_ROUNDS (200) {
        struct nmt_account *account = nmt_account_new(0, 0);
        g_autoptr(GArray) resident = nmt_spans_new();
        g_autoptr(GArray) shares = nmt_shares_new();
        struct nmt_share rows[] = {{.category = SIDE, .spans = nmt_spans_new()},
                                   {.category = MAIN, .spans = nmt_spans_new()},
                                   {.category = TABLES, .bytes = UNPLACED}};
        struct nmt_usage expected[ROWS] = {0};
        uint32_t old = site_in(account, NMT_CATEGORY_BEFORE_ATTACH, NMT_SITE_MMAP);

        site_in(account, TABLES, NMT_SITE_MMAP);
        nmt_account_map(
            account, &(struct nmt_region){BASE, BASE + PAGES(ARENA_PAGES), .site = old, .prot = 3});
        nmt_account_map(account,
                        &(struct nmt_region){BASE + PAGES(ARENA_PAGES), BASE + PAGES(PAGE_COUNT),
                                             .site = old, .prot = 1});
        for (uint64_t page = 0; page < PAGE_COUNT; page++) {
            uint16_t row = page < ARENA_PAGES ? SIDE + random_below(2) : TABLES;
            uint64_t start = BASE + PAGES(page);
            bool is_resident = random_below(2);

            if (row != TABLES)
                nmt_spans_add(rows[row - SIDE].spans, start, start + PAGES(1));
            nmt_spans_add(resident, start, start + PAGES(is_resident));
            expected[row].mmap.committed += PAGES(1);
            expected[row].resident += PAGES(is_resident);
            if (row != TABLES && !random_below(20))
                nmt_account_touch(
                    account, (struct nmt_page_sample){start, site_in(account, MAIN, NMT_SITE_FAULT),
                                                      true, 1});
        }
        nmt_spans_seal(resident);
        nmt_spans_seal(rows[0].spans);
        nmt_spans_seal(rows[1].spans);
        expected[TABLES].mmap.committed = UNPLACED;
        expected[TABLES].resident = MIN(expected[TABLES].resident, UNPLACED);
        g_array_append_vals(shares, rows, G_N_ELEMENTS(rows));

        struct nmt_ledger *ledger = nmt_ledger_new(
            account, &(struct nmt_ledger_facts){.resident = resident, .shares = shares});
        for (unsigned row = SIDE; row < ROWS; row++) {
            const struct nmt_usage *found =
                &g_array_index(ledger->categories, struct nmt_usage, row);

            assert_int_equal(found->mmap.committed, expected[row].mmap.committed);
            assert_int_equal(found->resident, expected[row].resident);
        }
        assert_int_equal(ledger->total.mmap.reserved, PAGES(PAGE_COUNT));
        assert_int_equal(ledger->total.resident, nmt_spans_measure(resident, 0, UINT64_MAX));
        nmt_ledger_free(ledger);
        nmt_account_free(account);
    }
}

int main(void)
{
    return RUN_TESTS(each_page_goes_to_its_share_even_if_a_fault_was_sampled);
}
