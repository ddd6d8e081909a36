/* How the groups of a census have changed. They match by type and holder. */
#pragma once

#include "snapshot/census.h"

/* Either is NULL if that side lacks the group. */
struct nmt_group_change {
    const struct nmt_census_group *old;
    const struct nmt_census_group *new;
};

/* A GArray of struct nmt_group_change, for those that changed; most growth first. */
GArray *nmt_census_diff(const struct nmt_census_info *old, const struct nmt_census_info *new);

static inline const struct nmt_census_group *
nmt_group_changed(const struct nmt_group_change *change)
{
    return change->new ? change->new : change->old;
}

static inline uint64_t nmt_group_bytes(const struct nmt_census_group *group)
{
    return group ? group->bytes : 0;
}

static inline uint64_t nmt_group_count(const struct nmt_census_group *group)
{
    return group ? group->count : 0;
}

static inline int64_t nmt_group_gain(const struct nmt_group_change *change)
{
    return (int64_t)(nmt_group_bytes(change->new) - nmt_group_bytes(change->old));
}

/* For a table of groups by their holder and type. */
guint nmt_census_group_hash(const void *data);
gboolean nmt_census_group_equal(const void *one, const void *other);
