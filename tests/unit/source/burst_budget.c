#include "source/bpf/burst_budget.h"

#include "base/clock.h"
#include "unit.h"

struct outcome {
    double percent; /* of the time, spent */
    unsigned bursts;
};

/* `load` is the share of its time that the target spends in probes while they are in. */
static struct outcome simulate(double percent, double load, double placing_cost)
{
    struct nmt_burst_budget budget = nmt_burst_budget_begin(percent, 0);
    uint64_t end = 600 * NMT_SECOND;
    struct outcome outcome = {0};
    bool is_open = false;

    for (uint64_t now = 0; now < end;) {
        uint64_t pause = nmt_burst_budget_pause(&budget, is_open);
        double cost = is_open ? load * (double)pause : 0;

        now += pause;
        nmt_burst_budget_update(&budget, now, cost, 0);
        if (is_open) {
            is_open = budget.credit > 0;
        } else if (nmt_burst_budget_may_open(&budget)) {
            nmt_burst_budget_open(&budget, placing_cost, (double)random_below(1000) / 1000);
            is_open = true;
            cost += placing_cost;
            outcome.bursts++;
        }
        outcome.percent += 100 * cost / (double)end;
    }
    return outcome;
}

static void a_busy_target_pays_its_budget_and_no_more(void)
{
    FOR_ROUNDS (30) {
        double percent = 1 + (double)random_below(10);
        double load = 0.5 + (double)random_below(32);
        double spent = simulate(percent, load, (double)random_below(20 * NMT_MILLISECOND)).percent;

        assert_true(spent > 0.9 * percent && spent < 1.05 * percent);
    }
}

static void a_quiet_target_keeps_its_probes(void)
{
    assert_int_equal(simulate(1, 0.005, NMT_MILLISECOND).bursts, 1);
}

static void bursts_grow_rare_when_placing_is_dear(void)
{
    assert_true(simulate(1, 1, 50 * NMT_MILLISECOND).bursts <
                simulate(1, 1, NMT_MILLISECOND / 10).bursts / 20);
}

static void mapping_calls_crowd_it_out_only_if_they_go_on(void)
{
    struct nmt_burst_budget budget = nmt_burst_budget_begin(1, 0);
    double cost = 8 * NMT_MILLISECOND;

    nmt_burst_budget_update(&budget, NMT_SECOND, cost, cost);
    assert_false(nmt_burst_budget_is_crowded_out(&budget));
    for (uint64_t second = 2; second < 10; second++)
        nmt_burst_budget_update(&budget, second * NMT_SECOND, cost, cost);
    assert_true(nmt_burst_budget_is_crowded_out(&budget));
}

int main(void)
{
    return RUN_TESTS(a_busy_target_pays_its_budget_and_no_more, a_quiet_target_keeps_its_probes,
                     bursts_grow_rare_when_placing_is_dear,
                     mapping_calls_crowd_it_out_only_if_they_go_on);
}
