/*
 * The levels: a constant, a name and its words in the help of --level. A file in meter/ defines
 * nmt_NAME_meter (core/meter.h). The C API and old snapshots hold the numbers, so add to the end
 * only.
 */
#pragma once

#define NMT_EACH_LEVEL(X)                                                                          \
    X(DETAIL, detail, "detail (default)")                                                          \
    X(SUMMARY, summary, ", summary")                                                               \
    X(PAGES, pages, ", pages (default for a system; no allocator probes)")                         \
    X(INSPECT, inspect, "")                                                                        \
    X(SAMPLED, sampled, ", sampled (bursts of probes within a budget, and censuses)")

#define NMT_LEVEL_CONSTANT(constant, name, help) NMT_LEVEL_##constant,

enum nmt_level {
    NMT_EACH_LEVEL(NMT_LEVEL_CONSTANT) NMT_LEVEL_COUNT
};
