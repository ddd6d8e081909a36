#include "account/history.h"

#include "base/clock.h"
#include "unit.h"

#define STEPS 2000
#define STEP_BYTES 1000

/* What a site holds at each step of a trace. */
typedef uint64_t shape(uint64_t step);

static uint64_t leak(uint64_t step)
{
    return step * STEP_BYTES;
}

static uint64_t churn(uint64_t step)
{
    return step % 2 ? random_below(500 * STEP_BYTES) : 0;
}

static uint64_t leak_under_churn(uint64_t step)
{
    return leak(step) + churn(step);
}

static uint64_t leak_that_starts_late(uint64_t step)
{
    return leak(nmt_excess(step, STEPS * 2 / 5));
}

static uint64_t filled_at_the_start(uint64_t step)
{
    return leak(MIN(step, STEPS / 4));
}

static uint64_t filled_in_one_go_late(uint64_t step)
{
    return step < STEPS * 3 / 4 ? 0 : NMT_MIB;
}

static uint64_t pool_with_turnover(uint64_t step)
{
    return NMT_MIB + churn(step);
}

static uint64_t sawtooth(uint64_t step)
{
    return leak(step % (STEPS / 5 + 1));
}

static uint64_t freed_at_the_end(uint64_t step)
{
    return step < STEPS - 1 ? leak(step) : 0;
}

static struct nmt_growth follow(shape *size_at, uint64_t step_length)
{
    struct nmt_epochs epochs = nmt_epochs_begin(NMT_SECOND);
    struct nmt_history history = {0};
    uint64_t size = 0;
    uint64_t ever = 0;

    for (uint64_t step = 0; step < STEPS; step++) {
        uint64_t next = size_at(step);

        while (nmt_epochs_due(&epochs, NMT_SECOND + step * step_length)) {
            nmt_history_close(&history, &epochs, size);
            nmt_epochs_advance(&epochs);
        }
        ever += nmt_excess(next, size);
        size = next;
        history.floor = MIN(history.floor, size);
    }
    return nmt_history_judge(&history, &epochs, size, ever);
}

static void a_shape_has_the_same_trend_over_a_second_or_a_day(void)
{
    static const struct {
        shape *shape;
        enum nmt_trend trend;
    } cases[] = {{leak, NMT_TREND_GROWING},
                 {leak_under_churn, NMT_TREND_GROWING},
                 {leak_that_starts_late, NMT_TREND_GROWING},
                 {filled_at_the_start, NMT_TREND_FILLED},
                 {filled_in_one_go_late, NMT_TREND_FILLED},
                 {churn, NMT_TREND_CHURN},
                 {pool_with_turnover, NMT_TREND_CHURN},
                 {sawtooth, NMT_TREND_CHURN},
                 {freed_at_the_end, NMT_TREND_CHURN}};

    FOR_ROUNDS (100) {
        uint64_t step_length = (NMT_MILLISECOND / 2) << random_below(17);

        step_length += random_below(step_length);
        double rate = STEP_BYTES / nmt_clock_seconds(step_length);
        FOR_EACH (row, cases) {
            struct nmt_growth growth = follow(row->shape, step_length);

            assert_int_equal(growth.trend, row->trend);
            if (row->trend == NMT_TREND_GROWING)
                assert_in_range(growth.bytes_per_second, 0.95 * rate, 1.05 * rate + 1);
        }
    }
}

int main(void)
{
    return RUN_TESTS(a_shape_has_the_same_trend_over_a_second_or_a_day);
}
