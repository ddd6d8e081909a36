/* Giving a language's objects the way to them from its own variables. */
#pragma once

#include "census/paths.h"

struct nmt_variable_search;

/* As nmt_holders_find, and before it. NULL for a graph without a language. */
struct nmt_variable_search *nmt_variables_find(const struct nmt_graph *graph,
                                               const struct nmt_classes *classes,
                                               struct nmt_paths *paths, uint32_t *path_of);

/* After it: what only the runtime or weak pointers lead to. Frees the search, which may be NULL. */
void nmt_variables_finish(struct nmt_variable_search *search);
