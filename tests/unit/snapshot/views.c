#include "snapshot/views.h"

#include "sample.h"

static void sites_are_ranked_by_size_or_by_trend(void)
{
    static const enum sample_row orders[2][SAMPLE_ROW_COUNT] = {
        {SAMPLE_SQLITE, SAMPLE_CACHE, SAMPLE_TINY, SAMPLE_BURST, SAMPLE_THREAD},
        {SAMPLE_CACHE, SAMPLE_SQLITE, SAMPLE_TINY, SAMPLE_BURST, SAMPLE_THREAD}};
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    for (int leaks = 0; leaks < 2; leaks++) {
        g_autoptr(GPtrArray) sites = nmt_view_sites(sample_process(sample), leaks);

        assert_int_equal(sites->len, SAMPLE_ROW_COUNT);
        for (guint i = 0; i < SAMPLE_ROW_COUNT; i++)
            assert_ptr_equal(sites->pdata[i], sample_site(sample, orders[leaks][i]));
    }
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
    return RUN_TESTS(sites_are_ranked_by_size_or_by_trend, groups_add_up_to_the_total);
}
