/*
 * The levels: a constant and a name for each. A file in meter/ defines nmt_NAME_meter
 * (core/meter.h). The C API and old snapshots hold the numbers, so add to the end only.
 */
#pragma once

#define NMT_EACH_LEVEL(X)                                                                          \
    X(DETAIL, detail)                                                                              \
    X(SUMMARY, summary)                                                                            \
    X(PAGES, pages)                                                                                \
    X(INSPECT, inspect)

#define NMT_LEVEL_CONSTANT(constant, name) NMT_LEVEL_##constant,

enum nmt_level {
    NMT_EACH_LEVEL(NMT_LEVEL_CONSTANT) NMT_LEVEL_COUNT
};
