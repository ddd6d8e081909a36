/*
 * A copy of the links of the chunks that may be in an arena's fast bins. These are marked as in
 * use, so only following the lists tells which are free; the copy makes that quick.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "heap/glibc/layout.h"

struct nmt_fast_index;

/* Chunks that follow each other in a list. */
struct nmt_fast_run {
    uint64_t bytes;
    uint64_t last;
    uint64_t forward; /* the last one's link, as stored */
    bool is_cycle;
};

/* Add chunks in address order, then seal. Any past `max_chunks` are left out. */
struct nmt_fast_index *nmt_fast_index_new(guint max_chunks);
void nmt_fast_index_add(struct nmt_fast_index *index, uint64_t address, const struct chunk *chunk);
void nmt_fast_index_seal(struct nmt_fast_index *index);
void nmt_fast_index_free(struct nmt_fast_index *index);

/* Marks chunks as listed, from this one for as far as it knows. False if it lacks the first. */
bool nmt_fast_index_follow(struct nmt_fast_index *index, uint64_t address, uint64_t size,
                           struct nmt_fast_run *run);
void nmt_fast_index_unlist(struct nmt_fast_index *index, uint64_t size);
void nmt_fast_index_add_listed(const struct nmt_fast_index *index, GArray *spans);
