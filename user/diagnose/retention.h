/*
 * Splits what the allocator holds outside live blocks. Only free memory is retention, which tuning
 * can give back; the headers and rounding of live blocks are padding, which it cannot. Unless the
 * heap was read, both figures are lower bounds, and the rest could be either.
 */
#pragma once

#include "snapshot/snapshot.h"

struct nmt_retention {
    uint64_t held; /* the Allocator row's resident bytes */
    uint64_t free;
    uint64_t padding;
};

struct nmt_retention nmt_retention_of(const struct nmt_process_info *process);

/* The settings that make its allocator give free memory back. */
const char *nmt_retention_advice(const struct nmt_process_info *process);

/* Of those that were probed, the one that most likely has the heap. */
const char *nmt_retention_allocator(const struct nmt_process_info *process);

/* A new string: why the allocator keeps what it does, and what would help that is not yet done. */
char *nmt_retention_remedy(const struct nmt_process_info *process, const char *allocator);
