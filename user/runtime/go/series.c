#include "runtime/go/series.h"

#include <stdbool.h>
#include <string.h>

#define LEAST_STEP 0.1
#define MOST_FALLS 0.1
#define LEAST_HALF 0.1

void nmt_go_series_init(struct nmt_go_series *series)
{
    *series = (struct nmt_go_series){.values = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void nmt_go_series_clear(struct nmt_go_series *series)
{
    g_hash_table_unref(series->values);
}

static void remove_at(double *values, unsigned index)
{
    memmove(values + index, values + index + 1, (NMT_GO_MAX_POINTS - index) * sizeof(*values));
    values[NMT_GO_MAX_POINTS] = 0;
}

/* Forgets the point whose neighbours are closest, and any key that was only there. */
static void thin(struct nmt_go_series *series)
{
    const double *seconds = series->seconds;
    GHashTableIter iterator;
    unsigned least = 1;

    for (unsigned i = 2; i + 1 < series->count; i++)
        if (seconds[i + 1] - seconds[i - 1] < seconds[least + 1] - seconds[least - 1])
            least = i;
    remove_at(series->seconds, least);
    series->count--;
    g_hash_table_iter_init(&iterator, series->values);
    for (void *values; g_hash_table_iter_next(&iterator, NULL, &values);) {
        bool is_used = false;

        remove_at(values, least);
        for (unsigned i = 0; i < series->count; i++)
            is_used |= ((double *)values)[i] > 0;
        if (!is_used)
            g_hash_table_iter_remove(&iterator);
    }
}

bool nmt_go_series_add(struct nmt_go_series *series, double seconds)
{
    if (series->count && seconds < series->seconds[series->count - 1] + LEAST_STEP)
        return false;
    if (series->count == NMT_GO_MAX_POINTS)
        thin(series);
    series->seconds[series->count++] = seconds;
    return true;
}

void nmt_go_series_set(struct nmt_go_series *series, uint64_t key, double value)
{
    double *values = g_hash_table_lookup(series->values, GSIZE_TO_POINTER(key));

    if (!values)
        g_hash_table_insert(series->values, GSIZE_TO_POINTER(key),
                            values = g_new0(double, NMT_GO_MAX_POINTS + 1));
    values[series->count - 1] = value;
}

struct nmt_go_trend nmt_go_series_trend(const struct nmt_go_series *series, uint64_t key)
{
    const double *values = g_hash_table_lookup(series->values, GSIZE_TO_POINTER(key));
    struct nmt_point points[NMT_GO_MAX_POINTS] = {0};
    double falls = 0;

    if (!values)
        return (struct nmt_go_trend){0};
    for (unsigned i = 0; i < series->count; i++) {
        points[i] = (struct nmt_point){series->seconds[i], values[i]};
        falls += i ? MAX(values[i - 1] - values[i], 0) : 0;
    }
    double gain = values[series->count - 1] - values[0];
    double early = values[series->count / 2] - values[0];
    return (struct nmt_go_trend){nmt_slope_of(points, series->count), values[0], gain,
                                 gain > 0 && falls <= gain * MOST_FALLS &&
                                     MIN(early, gain - early) >= gain * LEAST_HALF};
}
