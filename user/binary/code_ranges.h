/* The addresses that a function or an inlined call covers. */
#pragma once

#include "binary/dwarf_view.h"

/* What a split unit's range lists need of its skeleton. libdw knows it only of files it opened. */
struct nmt_split_ranges {
    const struct nmt_dwarf_view *view; /* its .debug_addr and .debug_ranges begin at the unit's */
    uint64_t base_address;
};

/*
 * Sets a GArray of struct nmt_span to those of `die`. `split` is NULL unless it is in a split unit.
 * False if they are damaged.
 */
bool nmt_code_ranges_read(const struct nmt_split_ranges *split, Dwarf_Die *die, GArray *spans);
