/* Source files, lines and inlined calls, from DWARF. */
#pragma once

#include <stdint.h>

#include "binary/split_units.h"

#define NMT_MAX_INLINE_DEPTH 32

/* Strings belong to the Dwarf; NULL and 0 are unknown. */
struct nmt_source_position {
    const char *function; /* mangled, where DWARF has the linkage name */
    const char *file;
    const char *directory; /* that a relative `file` starts from */
    unsigned line;
};

struct nmt_lines;

/* Never NULL. *error says that some units had to be left out. */
struct nmt_lines *nmt_lines_new(Dwarf *dwarf, struct nmt_split_units *split, GError **error);
void nmt_lines_free(struct nmt_lines *lines);

/*
 * Fills in the functions at `address`, innermost first. All but the last were inlined. Returns
 * how many, which is 0 where DWARF says nothing. *error says that something could not be read.
 * Unless the inlined calls are known there is no line, as it could be another function's.
 */
unsigned nmt_lines_at(struct nmt_lines *lines, uint64_t address,
                      struct nmt_source_position positions[NMT_MAX_INLINE_DEPTH], GError **error);
