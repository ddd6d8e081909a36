#include "base/slope.h"

#include <glib.h>
#include <math.h>

/* Noise that averages out is tested on this many means of neighbours. */
#define SEGMENTS 7
#define LEAST_STEPS 3
#define POINTS_FOR_STAIRS 6
#define FALLS_IN_STAIRS 0.02
#define LEAST_HALF_SHARE 0.2
#define MOST_CORRECTION 0.25
#define BANDS 4
#define LEAST_BAND_SECONDS 120
#define LEAST_BAND_GAIN (16 << 20)
#define LEAST_BAND_RATIO 1.25

static double least_squares(const struct nmt_point *points, size_t count)
{
    double middle = 0;
    double covariance = 0;
    double variance = 0;

    for (size_t i = 0; i < count; i++)
        middle += points[i].seconds / (double)count;
    for (size_t i = 0; i < count; i++) {
        covariance += (points[i].seconds - middle) * (points[i].bytes - points[0].bytes);
        variance += (points[i].seconds - middle) * (points[i].seconds - middle);
    }
    return variance > 0 ? covariance / variance : 0;
}

/* A size that wanders fits a line well too, so this tests its changes, and not the fit. */
static bool has_steady_changes(const struct nmt_point *points, size_t count)
{
    /* Student's t, by the number of changes: one in 20 at two, and under one in 500 from five. */
    static const double limits[] = {INFINITY, INFINITY, 6.3, 7, 6, 6, 5.5};
    double time = points[count - 1].seconds - points[0].seconds;
    double rate = (points[count - 1].bytes - points[0].bytes) / time;
    size_t changes = count - 1;
    double squares = 0;

    for (size_t i = 1; i < count; i++) {
        double step = points[i].seconds - points[i - 1].seconds;

        squares +=
            step > 0 ? pow(points[i].bytes - points[i - 1].bytes - rate * step, 2) / step : 0;
    }
    double error = sqrt(squares / (double)MAX(changes - 1, 1) / time);
    return changes > 1 && rate > limits[MIN(changes, G_N_ELEMENTS(limits) - 1)] * error;
}

static bool has_steady_means(const struct nmt_point *points, size_t count)
{
    struct nmt_point means[SEGMENTS] = {0};

    for (size_t segment = 0; count > SEGMENTS && segment < SEGMENTS; segment++) {
        size_t first = segment * count / SEGMENTS;
        size_t end = (segment + 1) * count / SEGMENTS;

        for (size_t i = first; i < end; i++) {
            means[segment].seconds += points[i].seconds / (double)(end - first);
            means[segment].bytes += points[i].bytes / (double)(end - first);
        }
    }
    return count > SEGMENTS && has_steady_changes(means, SEGMENTS);
}

/*
 * A heap that is collected has large falls, but a leak lifts both its lows and its highs, until the
 * lows are well above the first highs.
 */
static bool has_rising_band(const struct nmt_point *points, size_t count)
{
    double first_high = 0;
    double last_low = -INFINITY;
    double last_high = -INFINITY;

    if (count < (size_t)2 * BANDS ||
        points[count - 1].seconds - points[0].seconds < LEAST_BAND_SECONDS)
        return false;
    for (size_t band = 0; band < BANDS; band++) {
        double low = INFINITY;
        double high = -INFINITY;

        for (size_t i = band * count / BANDS; i < (band + 1) * count / BANDS; i++) {
            low = MIN(low, points[i].bytes);
            high = MAX(high, points[i].bytes);
        }
        if (low <= last_low || high <= last_high)
            return false;
        first_high = band ? first_high : high;
        last_low = low;
        last_high = high;
    }
    return last_low >= MAX(first_high * LEAST_BAND_RATIO, first_high + LEAST_BAND_GAIN);
}

static bool is_step(const struct nmt_point *points, size_t count, size_t index)
{
    return points[index].bytes - points[index - 1].bytes >
           (points[count - 1].bytes - points[0].bytes) / (double)(4 * count);
}

static bool is_stairs(const struct nmt_point *points, size_t count)
{
    double gain = points[count - 1].bytes - points[0].bytes;
    double falls = 0;
    unsigned steps = 0;

    for (size_t i = 1; i < count; i++) {
        steps += is_step(points, count, i);
        falls += MAX(points[i - 1].bytes - points[i].bytes, 0);
    }
    return count >= POINTS_FOR_STAIRS && steps >= LEAST_STEPS && falls <= gain * FALLS_IN_STAIRS;
}

/* Where the points lie on a few stairs, the times of the steps give a closer fit than they do. */
static double rate_of(const struct nmt_point *points, size_t count)
{
    struct nmt_point steps[NMT_MAX_SLOPE_POINTS] = {0};
    double rate = least_squares(points, count);
    size_t step_count = 0;

    if (!count || !is_stairs(points, count))
        return rate;
    for (size_t i = 1; i < count; i++)
        if (is_step(points, count, i))
            steps[step_count++] = (struct nmt_point){
                (points[i - 1].seconds + points[i].seconds) / 2, points[i].bytes};
    double of_steps = least_squares(steps, step_count);
    return 2 * step_count <= count && fabs(of_steps - rate) < rate * MOST_CORRECTION ? of_steps
                                                                                     : rate;
}

struct nmt_slope nmt_slope_of(const struct nmt_point *points, size_t count)
{
    struct nmt_slope slope = {rate_of(points, count), false};
    double least = slope.bytes_per_second * LEAST_HALF_SHARE;

    slope.is_rising = count > 2 && least > 0 && least_squares(points, count / 2 + 1) > least &&
                      least_squares(points + (count - 1) / 2, count / 2 + 1) > least &&
                      (is_stairs(points, count) || has_steady_changes(points, count) ||
                       has_steady_means(points, count) || has_rising_band(points, count));
    return slope;
}
