/*
 * Pairs up what two snapshots hold. Sites match by kind, category and named frames, not by
 * address, so two runs of a program compare too. A diff borrows from both snapshots.
 */
#pragma once

#include "snapshot/census_diff.h"
#include "snapshot/snapshot.h"

enum nmt_side {
    NMT_OLD,
    NMT_NEW,
    NMT_SIDES
};

/* Usage is zero on a side that lacks it. */
struct nmt_change {
    struct nmt_usage usage[NMT_SIDES];
    const char *category;
    const struct nmt_process_info *process; /* that `site` belongs to */
    const struct nmt_site_info *site;       /* NULL for a category; the newer, if both have it */
};

struct nmt_process_diff {
    const struct nmt_process_info *sides[NMT_SIDES]; /* one may be NULL */
    struct nmt_change total;
    GArray *categories; /* struct nmt_change */
    GArray *sites;      /* struct nmt_change, for those that changed; most growth first */
    GArray *groups;     /* the same of struct nmt_group_change; NULL unless both have a census */
};

struct nmt_diff {
    const struct nmt_snapshot *sides[NMT_SIDES];
    GArray *processes; /* struct nmt_process_diff */
};

struct nmt_diff *nmt_diff_new(const struct nmt_snapshot *old, const struct nmt_snapshot *new);
void nmt_diff_free(struct nmt_diff *diff);

static inline const struct nmt_process_info *nmt_diff_process(const struct nmt_process_diff *diff)
{
    return diff->sides[diff->sides[NMT_NEW] ? NMT_NEW : NMT_OLD];
}

/* From the old snapshot to the new; negative if they were given the other way round. */
static inline double nmt_diff_seconds(const struct nmt_diff *diff)
{
    return ((double)diff->sides[NMT_NEW]->time - (double)diff->sides[NMT_OLD]->time) /
           G_USEC_PER_SEC;
}

/* Every reason to distrust the changes: new strings in a NULL-terminated array. */
char **nmt_diff_warnings(const struct nmt_diff *diff, const struct nmt_process_diff *process);
