/*
 * A block that the first pass did not reach is only a suspect: the process runs on, and pointers
 * move. It is lost if later passes find it still allocated, unchanged and unreached.
 */
#pragma once

#include "census/paths.h"
#include "census/suspects.h"

struct nmt_lost_search {
    struct nmt_census_target *target;
    const struct nmt_census_modules *modules;
    const struct nmt_graph *graph;
    const struct nmt_pass *first_pass;
    struct nmt_paths *paths;
    uint32_t *path_of; /* 0 for the suspects, which get their paths here */

    bool lacks_blocks;

    uint64_t hidden_bytes; /* that may hold pointers; given for the first pass, and then updated */
    bool is_unsettled;     /* the last pass still cleared many */
    GError *error;
};

/* Returns false, and leaves the remaining suspects 0, if it cannot be told which are lost. */
bool nmt_lost_find(struct nmt_lost_search *search);
