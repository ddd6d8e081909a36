/* What V8 adds to a snapshot. Files hold these names, so they never change. */
#pragma once

#include "base/arithmetic.h"
#include "diagnose/adviser.h"

#define NMT_V8_SECTION "v8"
#define NMT_V8_HEAP "V8 Heap"
#define NMT_V8_CODE "V8 Code"
#define NMT_JAVASCRIPT_MODULE "[javascript]"

#define NMT_V8_MAP_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

/* A smaller change of a heap is no sign of a collection. */
#define NMT_V8_LEAST_SWING NMT_MIB

extern const struct nmt_adviser nmt_v8_adviser;
