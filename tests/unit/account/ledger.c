#include "account/ledger.h"

#include "base/spans.h"
#include "heap/glibc/heap.h"
#include "unit.h"

#define BASE (64 * NMT_MIB)
#define PAGE_COUNT 64
#define OWN_CATEGORY NMT_CATEGORY_FIXED_COUNT

static struct nmt_span glibc_chunk(G_GNUC_UNUSED const void *heaps, uint64_t address, uint64_t size)
{
    return nmt_glibc_chunk_of(address, size);
}

static uint32_t site_in(struct nmt_account *account, uint16_t category, enum nmt_site_kind kind)
{
    return nmt_account_site_id(account, (struct nmt_site_key){1, category, kind, 0});
}

static void map(struct nmt_account *account, uint16_t category, uint64_t start, uint64_t end,
                uint8_t prot)
{
    nmt_account_map(account, &(struct nmt_region){.start = start,
                                                  .end = end,
                                                  .site = site_in(account, category, NMT_SITE_MMAP),
                                                  .prot = prot});
}

static void allocate(struct nmt_account *account, uint16_t category, uint64_t address,
                     uint64_t size)
{
    nmt_account_allocate(
        account, &(struct nmt_allocation){.address = address,
                                          .size = size,
                                          .site = site_in(account, category, NMT_SITE_MALLOC)});
}

static const struct nmt_usage *row_of(const struct nmt_ledger *ledger, uint16_t category)
{
    return &g_array_index(ledger->categories, struct nmt_usage, category);
}

static GArray *one_span(uint64_t start, uint64_t end)
{
    GArray *spans = nmt_spans_new();

    nmt_spans_add(spans, start, end);
    nmt_spans_seal(spans);
    return spans;
}

static GArray *random_pages(void)
{
    GArray *spans = nmt_spans_new();

    for (unsigned page = 0; page < PAGE_COUNT; page++)
        if (random_below(2))
            nmt_spans_add(spans, BASE + PAGES(page), BASE + PAGES(page + 1));
    nmt_spans_seal(spans);
    return spans;
}

static uint16_t random_category(void)
{
    static const uint16_t categories[] = {NMT_CATEGORY_ALLOCATOR, NMT_CATEGORY_BEFORE_ATTACH,
                                          OWN_CATEGORY, OWN_CATEGORY + 1};

    return RANDOM_ELEMENT(categories);
}

/* A figure that went negative would wrap, and so be out of range. */
static void check_sums(const struct nmt_ledger *ledger)
{
    struct nmt_usage sum = {0};

    for (guint category = 0; category < ledger->categories->len; category++) {
        const struct nmt_usage *usage = row_of(ledger, category);

        assert_in_range(usage->resident, 0, PAGES(PAGE_COUNT));
        assert_in_range(usage->mmap.reserved, usage->mmap.committed, PAGES(PAGE_COUNT));
        assert_in_range(usage->mmap.peak_committed, usage->mmap.committed, PAGES(PAGE_COUNT));
        assert_in_range(usage->malloc.peak_bytes, usage->malloc.bytes, NMT_GIB);
        sum.resident += usage->resident;
        sum.malloc.bytes += usage->malloc.bytes;
        sum.mmap.reserved += usage->mmap.reserved;
        sum.mmap.committed += usage->mmap.committed;
    }
    assert_int_equal(sum.resident, ledger->total.resident);
    assert_int_equal(nmt_usage_reserved(&sum), nmt_usage_reserved(&ledger->total));
    assert_int_equal(nmt_usage_committed(&sum), nmt_usage_committed(&ledger->total));
}

/* The model's grain; blocks begin and end on it. */
#define CELL 512
#define CELL_COUNT (PAGES(PAGE_COUNT) / CELL)

struct cell {
    uint16_t category;
    bool committed;
};

static void lay_out(struct nmt_account *account, struct cell *cells)
{
    for (unsigned page = 0; page < PAGE_COUNT; page++) {
        struct cell cell = {.category = random_category()};

        cell.committed = random_below(4);
        if (!random_below(8))
            continue;
        map(account, cell.category, BASE + PAGES(page), BASE + PAGES(page + 1), cell.committed);
        for (unsigned i = 0; i < PAGES(1) / CELL; i++)
            cells[PAGES(page) / CELL + i] = cell;
    }
    for (uint64_t first = 0; first < CELL_COUNT; first += 1 + random_below(8)) {
        uint64_t address = BASE + first * CELL;
        uint64_t limit = first + random_below(20);
        uint16_t category = OWN_CATEGORY + random_below(2);

        while (first < MIN(limit, CELL_COUNT) && cells[first].committed)
            cells[first++].category = category;
        allocate(account, category, address, BASE + first * CELL - address);
    }
}

static void every_byte_goes_to_its_block_or_else_its_mapping(void)
{
    FOR_ROUNDS (200) {
        struct nmt_account *account = nmt_account_new(0, UINT64_MAX);
        g_autoptr(GArray) resident = random_pages();
        struct cell cells[CELL_COUNT] = {0};
        struct nmt_usage expected[OWN_CATEGORY + 2] = {0};

        lay_out(account, cells);
        for (unsigned i = 0; i < CELL_COUNT; i++) {
            struct nmt_usage *usage = &expected[cells[i].category];

            usage->mmap.reserved += CELL;
            usage->mmap.committed += cells[i].committed ? CELL : 0;
            usage->resident += nmt_ranges_find(resident, BASE + i * CELL) ? CELL : 0;
        }
        struct nmt_ledger *ledger =
            nmt_ledger_new(account, &(struct nmt_ledger_facts){.resident = resident});
        for (guint id = 1; id < ledger->categories->len; id++) {
            assert_int_equal(nmt_usage_reserved(row_of(ledger, id)), expected[id].mmap.reserved);
            assert_int_equal(nmt_usage_committed(row_of(ledger, id)), expected[id].mmap.committed);
            assert_int_equal(row_of(ledger, id)->resident, expected[id].resident);
        }
        check_sums(ledger);
        nmt_ledger_free(ledger);
        nmt_account_free(account);
    }
}

/* As after lost events: blocks overlap, and outlive their mappings. */
static void make_senseless_call(struct nmt_account *account)
{
    uint64_t page = random_below(PAGE_COUNT);
    uint64_t start = BASE + PAGES(page);
    uint64_t end = start + PAGES(1 + random_below(MIN(PAGE_COUNT - page, 12)));
    uint16_t category = random_category();

    switch (random_below(7)) {
    case 0:
    case 1:
        map(account, category, start, end, random_below(3));
        break;
    case 2:
        nmt_regions_unmap(account->regions, start, end, 0);
        break;
    case 3:
        allocate(account, category, start + 16, random_below(end - start));
        break;
    case 4:
        nmt_account_release(account, start + 16);
        break;
    case 5:
        nmt_account_touch(
            account, (struct nmt_page_sample){start, site_in(account, category, NMT_SITE_FAULT),
                                              page % 2, 0});
        break;
    default:
        nmt_account_untouch(account, start, end, random_below(2) ? end : 0);
    }
}

static void resident_bytes_add_up_and_none_is_negative_whatever_happened(void)
{
    FOR_ROUNDS (500) {
        struct nmt_account *account = nmt_account_new(0, 16);
        g_autoptr(GArray) resident = random_pages();
        g_autoptr(GArray) before = random_pages();
        g_autoptr(GArray) arenas = random_pages();
        g_autoptr(GArray) arena_free = random_pages();
        uint64_t rss = 0;

        for (unsigned step = 0; step < 100; step++)
            make_senseless_call(account);
        for (uint64_t page = BASE; page < BASE + PAGES(PAGE_COUNT); page += PAGES(1))
            if (nmt_regions_at(account->regions, page) && nmt_ranges_find(resident, page))
                rss += PAGES(1);
        struct nmt_ledger *ledger = nmt_ledger_new(
            account, &(struct nmt_ledger_facts){0, resident, PAGES(3), arenas, arena_free, before,
                                                glibc_chunk, NULL, NULL});
        check_sums(ledger);
        assert_int_equal(ledger->total.resident, rss + PAGES(3));
        nmt_ledger_free(ledger);
        nmt_account_free(account);
    }
}

/* A heap of 100 MiB predates the attach, with the first 70 in use. */
static void an_old_heap_is_split_where_its_structures_can_be_read(void)
{
    static const struct {
        bool readable;
        uint64_t new_block, before_attach, allocator;
    } cases[] = {{true, 0, 70, 30}, {true, 10, 70, 20}, {false, 0, 100, 0}, {false, 10, 90, 0}};
    const uint64_t end = BASE + 100 * NMT_MIB;
    g_autoptr(GArray) heap = one_span(BASE, end);

    FOR_EACH (row, cases) {
        struct nmt_account *account = nmt_account_new(0, 1);
        g_autoptr(GArray) unused = one_span(BASE + 70 * NMT_MIB, end);
        struct nmt_ledger_facts facts = {.resident = heap,
                                         .arenas = row->readable ? heap : NULL,
                                         .arena_free = row->readable ? unused : NULL,
                                         .chunk_of = glibc_chunk};

        map(account, NMT_CATEGORY_BEFORE_ATTACH, BASE, end, 1);
        if (row->new_block)
            allocate(account, OWN_CATEGORY, BASE + 70 * NMT_MIB + 16, row->new_block * NMT_MIB);
        struct nmt_ledger *ledger = nmt_ledger_new(account, &facts);
        const struct nmt_usage *old = row_of(ledger, NMT_CATEGORY_BEFORE_ATTACH);
        assert_int_equal(old->mmap.committed, row->before_attach * NMT_MIB);
        assert_int_equal(old->resident, row->before_attach * NMT_MIB);
        assert_int_equal(row_of(ledger, NMT_CATEGORY_ALLOCATOR)->resident,
                         row->allocator * NMT_MIB);
        assert_int_equal(nmt_usage_committed(&ledger->total), 100 * NMT_MIB);
        nmt_ledger_free(ledger);
        nmt_account_free(account);
    }
}

static void sampled_faults_share_what_their_stretch_has_gained(void)
{
    struct nmt_account *account = nmt_account_new(0, 1);
    g_autoptr(GArray) resident = one_span(BASE, BASE + PAGES(100));
    g_autoptr(GArray) before = one_span(BASE, BASE + PAGES(40));

    map(account, NMT_CATEGORY_ALLOCATOR, BASE, BASE + NMT_MIB, 1);
    for (unsigned i = 0; i < 3; i++)
        nmt_account_touch(account,
                          (struct nmt_page_sample){
                              BASE + PAGES(48 + 16 * i),
                              site_in(account, OWN_CATEGORY + i / 2, NMT_SITE_FAULT), true, 0});
    struct nmt_ledger *ledger = nmt_ledger_new(
        account, &(struct nmt_ledger_facts){.resident = resident, .resident_before = before});
    assert_int_equal(row_of(ledger, OWN_CATEGORY)->resident, PAGES(40));
    assert_int_equal(row_of(ledger, OWN_CATEGORY + 1)->resident, PAGES(20));
    assert_int_equal(row_of(ledger, NMT_CATEGORY_ALLOCATOR)->resident, PAGES(40));
    nmt_ledger_free(ledger);
    nmt_account_free(account);
}

/* The kernel joins neighbours into one mapping. The runtime has pages 0-7, and the heap 8-11. */
static void a_runtime_keeps_its_part_of_a_mapping_that_a_heap_shares(void)
{
    for (int has_spans = 0; has_spans < 2; has_spans++) {
        struct nmt_account *account = nmt_account_new(0, UINT64_MAX);
        g_autoptr(GArray) resident = one_span(BASE + PAGES(2), BASE + PAGES(12));
        g_autoptr(GArray) arenas = one_span(BASE + PAGES(8), BASE + PAGES(12));
        g_autoptr(GArray) arena_free = one_span(BASE + PAGES(11), BASE + PAGES(12));
        g_autoptr(GArray) shares = nmt_shares_new();
        struct nmt_share share = {.category = OWN_CATEGORY,
                                  .spans = has_spans ? one_span(BASE, BASE + PAGES(8)) : NULL,
                                  .bytes = has_spans ? 0 : PAGES(20)};

        g_array_append_val(shares, share);
        site_in(account, OWN_CATEGORY, NMT_SITE_MMAP);
        map(account, NMT_CATEGORY_BEFORE_ATTACH, BASE, BASE + PAGES(12), 1);
        struct nmt_ledger *ledger =
            nmt_ledger_new(account, &(struct nmt_ledger_facts){.resident = resident,
                                                               .arenas = arenas,
                                                               .arena_free = arena_free,
                                                               .shares = shares});
        assert_int_equal(row_of(ledger, OWN_CATEGORY)->mmap.committed, PAGES(8));
        assert_int_equal(row_of(ledger, OWN_CATEGORY)->resident, PAGES(6));
        assert_int_equal(row_of(ledger, NMT_CATEGORY_BEFORE_ATTACH)->resident, PAGES(3));
        assert_int_equal(row_of(ledger, NMT_CATEGORY_ALLOCATOR)->resident, PAGES(1));
        check_sums(ledger);
        nmt_ledger_free(ledger);
        nmt_account_free(account);
    }
}

int main(void)
{
    return RUN_TESTS(every_byte_goes_to_its_block_or_else_its_mapping,
                     resident_bytes_add_up_and_none_is_negative_whatever_happened,
                     an_old_heap_is_split_where_its_structures_can_be_read,
                     a_runtime_keeps_its_part_of_a_mapping_that_a_heap_shares,
                     sampled_faults_share_what_their_stretch_has_gained);
}
