#include "account/history.h"

#include <glib.h>
#include <math.h>

#include "base/clock.h"

#define FIRST_EPOCH_LENGTH (25 * NMT_MILLISECOND)
/* One fill can straddle two epochs, and so lift the floor twice. */
#define MIN_RISES 3

struct nmt_epochs nmt_epochs_begin(uint64_t now)
{
    return (struct nmt_epochs){.start = now, .length = FIRST_EPOCH_LENGTH};
}

void nmt_history_close(struct nmt_history *history, const struct nmt_epochs *epochs, uint64_t size)
{
    history->floors[epochs->closed] = (float)history->floor;
    history->floor = size;
    if (epochs->closed + 1 < NMT_EPOCHS)
        return;
    for (size_t i = 0; i < NMT_EPOCHS / 2; i++)
        history->floors[i] = MIN(history->floors[2 * i], history->floors[2 * i + 1]);
}

void nmt_epochs_advance(struct nmt_epochs *epochs)
{
    if (++epochs->closed == NMT_EPOCHS) {
        epochs->closed /= 2;
        epochs->length *= 2;
    }
}

/* Least squares, per epoch. */
static double slope(const float *values, unsigned count)
{
    double middle = (count - 1) / 2.0;
    double covariance = 0;
    double variance = 0;

    for (unsigned i = 0; i < count; i++) {
        covariance += (i - middle) * (values[i] - values[0]);
        variance += (i - middle) * (i - middle);
    }
    return count > 1 ? covariance / variance : 0;
}

struct nmt_growth nmt_history_judge(const struct nmt_history *history,
                                    const struct nmt_epochs *epochs, uint64_t size, uint64_t ever)
{
    float floors[NMT_EPOCHS + 1];
    unsigned count = epochs->closed + 1;
    unsigned rises = 0;
    unsigned falls = 0;
    unsigned first_rise = 0;
    unsigned last_record = 0;

    for (unsigned i = 0; i < count; i++)
        floors[i] = i < epochs->closed ? history->floors[i] : (float)history->floor;
    for (unsigned i = 1; i < count; i++) {
        rises += floors[i] > floors[i - 1];
        falls += floors[i] < floors[i - 1];
        if (!first_rise && rises)
            first_rise = i;
        if (floors[i] > floors[last_record])
            last_record = i;
    }
    bool growing = rises >= MIN_RISES && rises > 3 * falls && 3 * last_record >= 2 * (count - 1) &&
                   2 * (float)size > floors[last_record];
    unsigned from = growing ? first_rise : count / 2;
    struct nmt_growth growth = {.trend = 2 * size > ever ? NMT_TREND_FILLED : NMT_TREND_CHURN,
                                .bytes_per_second = llround(slope(floors + from, count - from) /
                                                            nmt_clock_seconds(epochs->length))};

    if (growing && growth.bytes_per_second >= 0)
        growth.trend = NMT_TREND_GROWING;
    return growth;
}
