/*
 * The perf map names optimised code only by its outermost function. V8's own tables for the code
 * say which others are inlined at an address, and the map has their names from their other code.
 */
#pragma once

#include "core/perf_names.h"

/* As find_inlined of struct nmt_perf_dialect. */
int nmt_v8_find_inlined(const struct nmt_perf_place *place, uint64_t starts[NMT_PERF_MAX_INLINED]);
