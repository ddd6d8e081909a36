/* How a census's groups have grown, and whose growth that is. */
#pragma once

#include "base/slope.h"
#include "snapshot/snapshot.h"

/* A sum of parts of groups, at each moment of their census. It starts zeroed. */
struct nmt_growth_sum {
    double bytes[NMT_MAX_SLOPE_POINTS];
    bool has_lost;
};

void nmt_growth_add(struct nmt_growth_sum *sum, const struct nmt_census_group *group, double share);
struct nmt_slope nmt_growth_slope(const struct nmt_growth_sum *sum,
                                  const struct nmt_census_info *census);

/* From the first of at least three censuses to the last, if it rose in both halves and hardly fell;
 * or else 0. */
double nmt_growth_unbroken_gain(const struct nmt_growth_sum *sum,
                                const struct nmt_census_info *census);

static inline bool nmt_growth_is_known(const struct nmt_census_info *census)
{
    return census->moments->len > 1;
}

/* What a group gains is new, so it is divided as the samples are, and not as the old bytes. */
double nmt_growth_share(const struct nmt_census_group *group, const struct nmt_group_site *site);

/* Sets the sites' inferred figures, and from the groups' histories their growth and trend. */
void nmt_growth_give_to_sites(struct nmt_process_info *process);
