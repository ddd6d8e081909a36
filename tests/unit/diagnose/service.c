#include "diagnose/service.h"

#include "unit.h"

#define WORKERS 6

static void clear_pids(void *cause)
{
    g_clear_pointer(&((struct nmt_cause *)cause)->pids, g_array_unref);
}

static GArray *new_causes(void)
{
    GArray *causes = g_array_new(FALSE, FALSE, sizeof(struct nmt_cause));

    g_array_set_clear_func(causes, clear_pids);
    return causes;
}

static struct nmt_process_info worker(uint32_t pid, bool has_census, uint64_t growth)
{
    return (struct nmt_process_info){.pid = pid,
                                     .comm = "worker",
                                     .census.is_taken = has_census,
                                     .sharing = {.anonymous = NMT_GIB + growth,
                                                 .first_anonymous = NMT_GIB,
                                                 .watched = 1000000000}};
}

static void sums_lose_no_byte_and_take_one_cause_of_each_process(void)
{
    static char *const functions[] = {NULL, "parse", "render"};
    static char *const holders[] = {NULL, "cache", "cache → node", "cache_two"};
    struct nmt_process_info processes[WORKERS];

    FOR_ROUNDS (500) {
        g_autoptr(GArray) causes = new_causes();
        guint count = (guint)random_below(40);
        uint64_t bytes = 0;

        for (uint32_t i = 0; i < WORKERS; i++)
            processes[i] = worker(i + 1, true, random_below(NMT_MIB));
        for (guint i = 0; i < count; i++) {
            struct nmt_cause cause = {.process = &RANDOM_ELEMENT(processes),
                                      .kind = random_below(NMT_CAUSE_KIND_COUNT),
                                      .bytes = random_below(NMT_GIB),
                                      .is_growing = random_below(2),
                                      .growth = (int64_t)random_below(NMT_MIB),
                                      .function = RANDOM_ELEMENT(functions),
                                      .holder = RANDOM_ELEMENT(holders)};

            bytes += cause.bytes;
            g_array_append_val(causes, cause);
        }
        nmt_service_sum(causes);
        for (guint i = 0; i < causes->len; i++) {
            const struct nmt_cause *cause = &g_array_index(causes, struct nmt_cause, i);

            assert_in_range(cause->pids->len, 1, WORKERS);
            bytes -= cause->bytes;
            count -= cause->pids->len;
        }
        assert_int_equal(bytes, 0);
        assert_int_equal(count, 0);
    }
}

static void a_worker_without_a_census_counts_only_if_it_grows_alike(void)
{
    struct nmt_process_info processes[] = {worker(1, true, 1000), worker(2, false, 2000),
                                           worker(3, false, 0), worker(4, true, 0)};
    struct nmt_cause all[] = {
        {.process = &processes[1],
         .kind = NMT_CAUSE_LIVE,
         .bytes = 9000,
         .is_growing = true,
         .growth = 2000},
        {.process = &processes[2], .kind = NMT_CAUSE_LIVE, .bytes = 9000},
        {.process = &processes[3], .kind = NMT_CAUSE_HELD, .bytes = 100, .holder = "cache"},
        {.process = &processes[0],
         .kind = NMT_CAUSE_HELD,
         .bytes = 5000,
         .is_growing = true,
         .growth = 900,
         .holder = "cache",
         .function = "parse"}};
    g_autoptr(GArray) causes = g_array_append_vals(new_causes(), all, G_N_ELEMENTS(all));

    nmt_service_sum(causes);
    const struct nmt_cause *first = &g_array_index(causes, struct nmt_cause, 0);
    assert_int_equal(causes->len, 3);
    assert_string_equal(first->function, "parse");
    assert_int_equal(first->bytes, 10000);
    assert_int_equal(first->growth, 900 + 1800);
    assert_int_equal(first->unexamined, 1);
}

int main(void)
{
    return RUN_TESTS(sums_lose_no_byte_and_take_one_cause_of_each_process,
                     a_worker_without_a_census_counts_only_if_it_grows_alike);
}
