/* Whether a series of sizes is rising, and how fast. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NMT_MAX_SLOPE_POINTS 64

struct nmt_point {
    double seconds;
    double bytes;
};

struct nmt_slope {
    double bytes_per_second; /* by least squares */
    /* It rose in both halves, and by more than its own ups and downs could bring about. */
    bool is_rising;
};

/* The points are in order of time. Two are too few to call rising. */
struct nmt_slope nmt_slope_of(const struct nmt_point *points, size_t count);
