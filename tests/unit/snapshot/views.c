#include "snapshot/views.h"

#include "sample.h"

static void sites_are_ranked_by_size_or_by_trend(void)
{
    static const enum sample_row orders[2][SAMPLE_ROW_COUNT] = {
        {SAMPLE_SQLITE, SAMPLE_CACHE, SAMPLE_TINY, SAMPLE_BURST, SAMPLE_THREAD},
        {SAMPLE_CACHE, SAMPLE_SQLITE, SAMPLE_TINY, SAMPLE_BURST, SAMPLE_THREAD}};
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    for (int leaks = 0; leaks < 2; leaks++) {
        g_autoptr(GPtrArray) sites = nmt_view_sites(sample_process(sample), sample->figures, leaks);

        assert_int_equal(sites->len, SAMPLE_ROW_COUNT);
        for (guint i = 0; i < SAMPLE_ROW_COUNT; i++)
            assert_ptr_equal(sites->pdata[i], sample_site(sample, orders[leaks][i]));
    }
}

static void at_level_pages_sites_are_ranked_by_resident_bytes(void)
{
    const struct nmt_site_info given[] = {{.kind = NMT_SITE_MMAP,
                                           .trend = NMT_TREND_GROWING,
                                           .growth = KB(9000),
                                           .usage = {0, .mmap = {KB(90000), KB(90000)}}},
                                          {.kind = NMT_SITE_MMAP,
                                           .trend = NMT_TREND_GROWING,
                                           .growth = KB(1000),
                                           .usage = {KB(200), .mmap = {KB(10000), KB(10000)}}},
                                          {.kind = NMT_SITE_FAULT,
                                           .trend = NMT_TREND_GROWING,
                                           .growth = KB(100),
                                           .usage = {KB(1000)}},
                                          {.kind = NMT_SITE_MMAP,
                                           .trend = NMT_TREND_FILLED,
                                           .usage = {KB(6000), .mmap = {KB(6000), KB(6000)}}}};
    static const int orders[2][G_N_ELEMENTS(given)] = {{3, 2, 1, 0}, {2, 1, 3, 0}};
    struct nmt_process_info *process = nmt_process_info_new();

    g_array_append_vals(process->sites, given, G_N_ELEMENTS(given));
    for (int leaks = 0; leaks < 2; leaks++) {
        g_autoptr(GPtrArray) sites = nmt_view_sites(process, NMT_FIGURE_TOUCHES, leaks);

        for (guint i = 0; i < G_N_ELEMENTS(given); i++)
            assert_ptr_equal(sites->pdata[i], nmt_process_site(process, orders[leaks][i] + 1));
    }
    nmt_process_info_unref(process);
}

static void groups_add_up_to_the_total(void)
{
    static const struct {
        enum nmt_grouping grouping;
        const char *largest;
        uint64_t bytes;
        unsigned count;
    } cases[] = {{NMT_BY_MODULE, "libsqlite3.so.0", KB(5140), 3},
                 {NMT_BY_THREAD, "worker (4243)", KB(1028), 2},
                 {NMT_BY_SIZE, "up to 64 bytes", KB(1028), 2}};
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    const struct nmt_usage *total = &sample_process(sample)->total;

    FOR_EACH (row, cases) {
        g_autoptr(GArray) groups = nmt_view_groups(sample_process(sample), row->grouping);
        const struct nmt_group_info *all = (const void *)groups->data;
        struct nmt_usage sum = {0};

        assert_int_equal(groups->len, row->count);
        assert_string_equal(all[0].name, row->largest);
        assert_int_equal(all[0].usage.malloc.bytes, row->bytes);
        for (guint i = 0; i < groups->len; i++)
            nmt_usage_add(&sum, &all[i].usage, +1);
        assert_int_equal(nmt_usage_reserved(&sum), nmt_usage_reserved(total));
        assert_int_equal(sum.resident, total->resident);
        assert_int_equal(sum.malloc.count, total->malloc.count);
    }
}

int main(void)
{
    return RUN_TESTS(sites_are_ranked_by_size_or_by_trend,
                     at_level_pages_sites_are_ranked_by_resident_bytes, groups_add_up_to_the_total);
}
