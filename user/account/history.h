/*
 * How a site's size went over the trace, in constant space. The trace is cut into equal epochs,
 * which double in length as it goes on, and a site keeps the least that it held in each. Churn
 * moves the size but not that floor; a leak lifts it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/usage.h"

#define NMT_EPOCHS 16

struct nmt_epochs {
    uint64_t start;
    uint64_t length;
    unsigned closed;
};

struct nmt_history {
    uint64_t floor; /* of the open epoch */
    float floors[NMT_EPOCHS];
};

struct nmt_growth {
    enum nmt_trend trend;
    int64_t bytes_per_second;
};

struct nmt_epochs nmt_epochs_begin(uint64_t now);

static inline bool nmt_epochs_due(const struct nmt_epochs *epochs, uint64_t now)
{
    return now >= epochs->start + (epochs->closed + 1) * epochs->length;
}

/* To end an epoch, close every history and then advance. */
void nmt_history_close(struct nmt_history *history, const struct nmt_epochs *epochs, uint64_t size);
void nmt_epochs_advance(struct nmt_epochs *epochs);

/* `ever` is all that the site has taken, whether or not it still holds it. */
struct nmt_growth nmt_history_judge(const struct nmt_history *history,
                                    const struct nmt_epochs *epochs, uint64_t size, uint64_t ever);
