/*
 * The ways from a root to a block, as a tree whose nodes are numbered from 1. A way that comes back
 * to a type that it has passed goes back to that node, so a list of any length is one node.
 */
#pragma once

#include "census/graph.h"
#include "census/path.h"

struct nmt_paths;

/* The arguments must outlive it, but for the graph's pointers. */
struct nmt_paths *nmt_paths_new(const struct nmt_graph *graph, const struct nmt_classes *classes,
                                struct nmt_census_modules *modules);
void nmt_paths_free(struct nmt_paths *paths);

uint32_t nmt_paths_count(const struct nmt_paths *paths);
const struct nmt_path *nmt_paths_get(const struct nmt_paths *paths, uint32_t path);

uint32_t nmt_paths_root(struct nmt_paths *paths, const char *name);
/* The root for a variable of a language. */
uint32_t nmt_paths_variable(struct nmt_paths *paths, const char *name);

/* The root for a variable, or for a place in a module if `symbol` is NULL. */
uint32_t nmt_paths_global(struct nmt_paths *paths, struct nmt_census_module *module,
                          const struct nmt_symbol *symbol, uint64_t address);
/* Notes that such a place reaches at least this many bytes on. */
void nmt_paths_widen(struct nmt_paths *paths, uint32_t root, uint64_t span);

/* Where a pointer in a block at `from` leads; and one that lies `offset` bytes into a root. */
uint32_t nmt_paths_follow(struct nmt_paths *paths, uint32_t from, struct nmt_pointer pointer);
uint32_t nmt_paths_follow_root(struct nmt_paths *paths, uint32_t root, uint64_t offset,
                               struct nmt_pointer pointer);

/* Where a root or an object leads in a language. `members` may be NULL, and must not change. */
uint32_t nmt_paths_member(struct nmt_paths *paths, uint32_t from, const char *members,
                          uint32_t block);

/* For a block that no pointer leads to. */
uint32_t nmt_paths_below(struct nmt_paths *paths, uint32_t root, uint32_t block);
uint32_t nmt_paths_lost(struct nmt_paths *paths, uint32_t top_block, bool is_indirect);
