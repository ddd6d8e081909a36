/* Giving each block that can be reached the best way to it. */
#pragma once

#include "census/paths.h"

/* Sets `path_of`, which is by block and starts as zeros. Those that stay 0 were not reached. */
void nmt_holders_find(const struct nmt_graph *graph, const GArray *roots,
                      struct nmt_census_modules *modules, struct nmt_paths *paths,
                      uint32_t *path_of);
