#include "base/spool.h"

#include "unit.h"

static void records_come_back_whole_aligned_and_in_order(void)
{
    struct nmt_spool spool = {0};
    GQueue model = G_QUEUE_INIT;
    size_t size;

    FOR_ROUNDS (2000) {
        if (random_below(5) < 3) {
            size = 1 + random_below(random_below(10) ? 100 : 250 * NMT_KIB);
            void *record = memset(g_malloc(size), (int)random_below(256), size);

            assert_true(nmt_spool_add(&spool, record, size));
            g_queue_push_tail(&model, g_bytes_new_take(record, size));
            continue;
        }
        g_autoptr(GBytes) expected = g_queue_pop_head(&model);
        const void *record = nmt_spool_next(&spool, &size);

        assert_int_equal(!record, !expected);
        if (record && expected) {
            assert_int_equal((uintptr_t)record % sizeof(uint64_t), 0);
            assert_int_equal(size, g_bytes_get_size(expected));
            assert_memory_equal(record, g_bytes_get_data(expected, NULL), size);
        }
    }
    g_queue_clear_full(&model, (GDestroyNotify)g_bytes_unref);
    nmt_spool_clear(&spool);
}

int main(void)
{
    return RUN_TESTS(records_come_back_whole_aligned_and_in_order);
}
