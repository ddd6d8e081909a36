/*
 * Split DWARF (-gsplit-dwarf). The binary keeps a skeleton of each unit, with its addresses and
 * lines. Functions, inlined calls and types are in a .dwo file or a .dwp package, read on first
 * use.
 */
#pragma once

#include "binary/code_ranges.h"
#include "binary/debug_search.h"

struct nmt_split_unit {
    Dwarf *dwarf; /* also has its type units, and after link-time optimisation other units */
    Dwarf_Die root;
    struct nmt_split_ranges ranges;
};

struct nmt_split_units;

/* The arguments must outlive it. `allowance` is as for nmt_sections_new. */
struct nmt_split_units *nmt_split_units_new(const struct nmt_dwarf_view *binary,
                                            const struct nmt_debug_search *search,
                                            uint64_t *allowance);
void nmt_split_units_free(struct nmt_split_units *units);

bool nmt_unit_is_skeleton(Dwarf_Die *unit);

/* The one with the skeleton's id. It lasts as long as `units`. */
const struct nmt_split_unit *nmt_split_units_find(struct nmt_split_units *units,
                                                  Dwarf_Die *skeleton, GError **error);

/* About what reading all of them would take. */
uint64_t nmt_split_units_bytes(struct nmt_split_units *units);
