/* The bytes of a process's code that differ from its files, as breakpoints do. */
#pragma once

#include "base/patch.h"
#include "machine.h"
#include "proc/maps.h"

/* Past this many, the program is rewriting its own code. */
#define NMT_MAX_PATCHES 65536

/*
 * A GArray of struct nmt_patch, by address; NULL if it cannot be told, or past the limit. Only
 * pages that were written to are read, so none is brought into memory.
 */
GArray *nmt_patches_find(int view, const GArray *vmas);

/*
 * For a copy of a file's code from `offset`, now at [start, end): puts the file's bytes back where
 * the copy has breakpoints. `memory` is the mem file of a stopped process. Returns how many that
 * were.
 */
unsigned nmt_patches_undo_in_copy(int memory, int file, uint64_t offset, uint64_t start,
                                  uint64_t end);
