/* Joining the groups of a census that have come to have the same holder and type. */
#pragma once

#include "snapshot/census.h"

/* Leaves the groups, and the sites of each, largest first. */
void nmt_census_merge_alike(struct nmt_census_info *census);
