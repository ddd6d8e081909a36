/* Checking that the tables of a snapshot agree, so that no output need check an index. */
#pragma once

#include "snapshot/snapshot.h"

/*
 * Returns the name of the first table with a bad row, or NULL. Diffs and replays copy each slice
 * of a table, so `overlap` gets the bytes by which slices exceed their tables.
 */
const char *nmt_references_check(const struct nmt_snapshot *snapshot, uint64_t *overlap);
