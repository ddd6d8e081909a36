/* From each block's path to the groups of a snapshot. */
#pragma once

#include "census/paths.h"
#include "snapshot/census.h"

/*
 * Fills in the groups, largest first, and the totals; and turns each entry of `path_of` into its
 * group's index. With `memory`, each group gets a sample of its text.
 */
void nmt_groups_make(struct nmt_census_info *info, GStringChunk *strings,
                     const struct nmt_paths *paths, const struct nmt_block_list *blocks,
                     uint32_t *path_of, const struct nmt_target_memory *memory);
