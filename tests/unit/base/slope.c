#include "base/slope.h"

#include <math.h>

#include "unit.h"

#define MEBIBYTE ((double)NMT_MIB)

static double chance(void)
{
    return (double)random_below(1000000) / 1e6;
}

/* About ten seconds of censuses, unevenly spaced. */
static void space_out(struct nmt_point *points, size_t count)
{
    for (size_t i = 0; i < count; i++)
        points[i] = (struct nmt_point){((double)i + chance() / 2) * 10 / (double)count, 0};
}

static void a_noisy_line_rises_at_its_rate(void)
{
    FOR_ROUNDS (1000) {
        struct nmt_point points[NMT_MAX_SLOPE_POINTS];
        size_t count = 8 + random_below(30);

        space_out(points, count);
        for (size_t i = 0; i < count; i++)
            points[i].bytes = 1e9 + MEBIBYTE * (points[i].seconds + chance() / 3);
        struct nmt_slope slope = nmt_slope_of(points, count);
        assert_true(slope.is_rising);
        assert_true(fabs(slope.bytes_per_second / MEBIBYTE - 1) < 0.1);
    }
}

static void stairs_rise_at_their_rate(void)
{
    FOR_ROUNDS (1000) {
        struct nmt_point points[30];
        double phase = chance();

        space_out(points, G_N_ELEMENTS(points));
        for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
            points[i].bytes = 2 * MEBIBYTE * floor(points[i].seconds / 2 + phase);
        struct nmt_slope slope = nmt_slope_of(points, G_N_ELEMENTS(points));
        assert_true(slope.is_rising);
        assert_true(fabs(slope.bytes_per_second / MEBIBYTE - 1) < 0.1);
    }
}

static void one_step_is_no_growth(void)
{
    FOR_ROUNDS (1000) {
        struct nmt_point points[NMT_MAX_SLOPE_POINTS];
        size_t count = 3 + random_below(30);
        size_t step = 1 + random_below(count - 1);

        space_out(points, count);
        for (size_t i = step; i < count; i++)
            points[i].bytes = 100 * MEBIBYTE;
        assert_false(nmt_slope_of(points, count).is_rising);
    }
}

static void noise_and_wandering_seldom_pass_for_growth(void)
{
    unsigned alarms[2] = {0};
    unsigned rounds = 0;

    FOR_ROUNDS (5000) {
        struct nmt_point points[NMT_MAX_SLOPE_POINTS];
        size_t count = 8 + random_below(30);

        space_out(points, count);
        for (int wanders = 0; wanders < 2; wanders++) {
            for (size_t i = 0; i < count; i++)
                points[i].bytes = (i && wanders ? points[i - 1].bytes : 0) + chance() - 0.5;
            alarms[wanders] += nmt_slope_of(points, count).is_rising;
        }
        rounds++;
    }
    assert_in_range(alarms[false], 0, rounds / 1000);
    assert_in_range(alarms[true], 0, rounds / 100);
}

/* The heap of a web service, in units of 256 KiB, every 10 s: one that leaks, and one that does
 * not. */
static void a_collected_heap_rises_if_its_lows_and_highs_do(void)
{
    static const struct {
        double sizes[30];
        bool is_rising;
    } rows[] = {{{207, 212, 270, 281, 281, 277, 297, 306, 315, 348, 348, 351, 364, 383, 402,
                  332, 359, 445, 445, 445, 449, 474, 474, 474, 485, 525, 525, 525, 543, 573},
                 true},
                {{175, 181, 179, 183, 199, 200, 210, 177, 177, 176, 176, 178, 176, 177, 177,
                  177, 177, 177, 177, 205, 194, 198, 207, 180, 181, 198, 187, 195, 181, 176},
                 false}};

    FOR_EACH (row, rows) {
        struct nmt_point points[G_N_ELEMENTS(row->sizes)];

        for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
            points[i] = (struct nmt_point){10 * (double)i, row->sizes[i] * MEBIBYTE / 4};
        assert_int_equal(nmt_slope_of(points, G_N_ELEMENTS(points)).is_rising, row->is_rising);
    }
}

static void too_few_points_are_not_rising(void)
{
    static const struct nmt_point points[] = {{0, 0}, {1, 1e9}};

    for (size_t count = 0; count <= G_N_ELEMENTS(points); count++)
        assert_false(nmt_slope_of(points, count).is_rising);
}

int main(void)
{
    return RUN_TESTS(a_noisy_line_rises_at_its_rate, stairs_rise_at_their_rate,
                     one_step_is_no_growth, noise_and_wandering_seldom_pass_for_growth,
                     a_collected_heap_rises_if_its_lows_and_highs_do,
                     too_few_points_are_not_rising);
}
