/* How some sizes have changed over a trace, in bounded space. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/slope.h"

#define NMT_GO_MAX_POINTS 40

struct nmt_go_series {
    unsigned count;
    double seconds[NMT_GO_MAX_POINTS + 1];
    GHashTable *values; /* by any key: as many doubles */
};

struct nmt_go_trend {
    struct nmt_slope slope; /* of the values, whatever their unit */
    double first;
    double gain;
    bool is_unbroken; /* it rose in both halves, and hardly fell */
};

void nmt_go_series_init(struct nmt_go_series *series);
void nmt_go_series_clear(struct nmt_go_series *series);

/* Begins a point, at which every value is 0. Returns false if it is too soon after the last. */
bool nmt_go_series_add(struct nmt_go_series *series, double seconds);
void nmt_go_series_set(struct nmt_go_series *series, uint64_t key, double value);

struct nmt_go_trend nmt_go_series_trend(const struct nmt_go_series *series, uint64_t key);
