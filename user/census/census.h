/* Every live block of a process, grouped by its type and by what holds it. See docs/heap.md. */
#pragma once

#include "census/places.h"
#include "census/target.h"
#include "heap/block_list.h"
#include "heap/heap.h"
#include "snapshot/census.h"

struct nmt_census_options {
    bool is_wanted;     /* at the end of a trace, or by an inspection */
    bool peeks;         /* keep a sample of each group's text */
    bool keeps_blocks;  /* for nmt_census_place_of */
    uint64_t max_bytes; /* 0 for half of the target's `spare_memory` */
};

/* Fails only if the process cannot be read at all. */
struct nmt_census *nmt_census_take(struct nmt_census_target *target,
                                   const struct nmt_census_options *options, GError **error);
void nmt_census_free(struct nmt_census *census);
