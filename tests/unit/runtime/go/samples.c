/* Samples against a simulated size class, in which a leak takes the places that churn leaves. */
#include "runtime/go/samples.h"

#include "base/clock.h"
#include "unit.h"

#define START UINT64_C(0xc000000000)
#define SIZE 64
#define SPANS 1024
#define EACH 128
#define PER_CYCLE 2000

enum stack {
    CHURN = 1,
    LEAK
};

struct simulation {
    unsigned leak_period;   /* one allocation in so many is kept */
    unsigned sample_period; /* and one in so many is seen */
    unsigned cycles_per_look;
    bool leaks_are_seen;
    enum stack leak_stack;
};

static struct nmt_go_heap make_heap(void)
{
    struct nmt_go_heap heap = {.spans = g_array_new(FALSE, FALSE, sizeof(struct nmt_go_span))};

    for (uint64_t i = 0; i < SPANS; i++) {
        struct nmt_go_span span = {START + i * EACH * SIZE,
                                   START + (i + 1) * EACH * SIZE,
                                   SIZE,
                                   i * EACH,
                                   .count = EACH,
                                   .class = 6};

        g_array_append_val(heap.spans, span);
    }
    return heap;
}

/* Counts the survivors that are believed, by stack. */
static void simulate(struct simulation how, uint64_t believed[LEAK + 1])
{
    struct nmt_go_samples *samples = nmt_go_samples_new();
    struct nmt_go_heap heap = make_heap();
    g_autofree uint8_t *live = g_malloc0(SPANS * EACH / 8);

    for (uint64_t cycle = 1; cycle <= 40; cycle++) {
        for (uint64_t made = 0, slot = 0; made < PER_CYCLE; made++, slot++) {
            bool is_kept = !random_below(how.leak_period);

            while (nmt_go_set_has(live, slot))
                slot++;
            live[slot / 8] |= is_kept << slot % 8;
            if (!random_below(how.sample_period) && (how.leaks_are_seen || !is_kept))
                nmt_go_samples_add(samples, START + slot * SIZE, cycle * NMT_SECOND + made,
                                   is_kept ? how.leak_stack : CHURN, false);
        }
        heap.accounts.collections = cycle;
        if (cycle % how.cycles_per_look == 0)
            nmt_go_samples_judge(
                samples,
                &(struct nmt_go_judgement){&heap, live, (cycle + 1) * NMT_SECOND - 1, true, false});
    }
    g_autoptr(GArray) groups = nmt_go_samples_survivors(samples);
    believed[CHURN] = believed[LEAK] = 0;
    for (guint i = 0; i < groups->len; i++)
        believed[g_array_index(groups, struct nmt_go_survivors, i).stack] +=
            g_array_index(groups, struct nmt_go_survivors, i).count;
    g_array_unref(heap.spans);
    nmt_go_samples_free(samples);
}

static void churn_is_never_believed(void)
{
    static const struct simulation cases[] = {{2, 50, 1, true, LEAK},
                                              {2, 50, 4, true, LEAK},
                                              {50, 20, 8, true, LEAK},
                                              {50, 20, 8, false, LEAK}};
    uint64_t believed[LEAK + 1];

    FOR_EACH (row, cases) {
        simulate(*row, believed);
        assert_int_equal(believed[CHURN], 0);
        assert_int_equal(believed[LEAK] > 30, row->leaks_are_seen);
    }
}

static void a_leak_on_an_error_path_is_believed_if_no_collection_is_missed(void)
{
    uint64_t believed[LEAK + 1];

    simulate((struct simulation){50, 20, 1, true, CHURN}, believed);
    assert_in_range(believed[CHURN], 40, 120);
}

int main(void)
{
    return RUN_TESTS(churn_is_never_believed,
                     a_leak_on_an_error_path_is_believed_if_no_collection_is_missed);
}
