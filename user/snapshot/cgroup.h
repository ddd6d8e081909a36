/* The ledger of a cgroup, as part of a snapshot. docs/cgroup.md has the terms. */
#pragma once

#include <glib.h>

#include "base/charge.h"
#include "snapshot/schema.h"

#define NMT_MAX_HOLDINGS 256

extern const struct nmt_schema nmt_cgroup_schema;

struct nmt_cgroup_info {
    const char *path; /* NULL for the processes that have no memory controller */
    uint32_t version; /* 0 if it could not be read; then there are only holdings and warnings */
    bool is_own;      /* all that it is charged for is the targets' doing */
    bool knows_members;
    uint64_t others;  /* processes in it or below it that are no targets */
    uint64_t age;     /* of the last look */
    uint64_t watched; /* the time that growth is measured over; 0 if it is not */
    uint64_t usage;
    uint64_t limit; /* 0 if none */
    uint64_t headroom;
    uint64_t reclaimable;
    uint64_t swap;
    uint64_t oom_kills;
    int64_t growth;
    int64_t firm_growth; /* these two: of what the kernel cannot take back */
    bool is_filling;
    GArray *rows;     /* struct nmt_charge, the largest first; they add up to `usage` */
    GArray *holdings; /* struct nmt_charge, the largest first, whichever cgroup pays for them */
    GArray *warnings; /* const char * */
};

static inline const struct nmt_charge *nmt_charge_at(const GArray *charges, guint index)
{
    return &g_array_index(charges, struct nmt_charge, index);
}

static inline const struct nmt_cgroup_info *nmt_cgroup_at(const GArray *cgroups, guint index)
{
    return &g_array_index(cgroups, struct nmt_cgroup_info, index);
}

/* Appends a copy, whose strings are in `strings`, to a table of them. */
struct nmt_cgroup_info *nmt_cgroup_copy(GArray *cgroups, GStringChunk *strings,
                                        const struct nmt_cgroup_info *cgroup);

/* `path` may be NULL, and so may the result. */
const struct nmt_cgroup_info *nmt_cgroup_find(const GArray *cgroups, const char *path);

/* Whether `path`, which may be NULL, is `ancestor` or below it. */
bool nmt_cgroup_is_within(const char *path, const char *ancestor);

/* Until what cannot be taken back fills the limit, at this rate; negative if it would not. */
double nmt_cgroup_seconds_left(const struct nmt_cgroup_info *cgroup);
