/*
 * libdw's handle on sections that are already in memory. libdw never sees a file, or a section that
 * names one, because it would open any path that it was given, outside the target's root.
 *
 * One way to that remains: never ask dwarf_get_units or dwarf_cu_info for a skeleton's `subdie`.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/error.h"

/* Those that nmtrace has a use for. */
enum nmt_dwarf_section {
    NMT_DWARF_INFO,
    NMT_DWARF_TYPES,
    NMT_DWARF_ABBREV,
    NMT_DWARF_STR,
    NMT_DWARF_STR_OFFSETS,
    NMT_DWARF_RNGLISTS,
    NMT_DWARF_SPLIT_COUNT, /* a split unit has its own of those above */
    NMT_DWARF_ADDR = NMT_DWARF_SPLIT_COUNT,
    NMT_DWARF_RANGES,
    NMT_DWARF_LINE,
    NMT_DWARF_LINE_STR,
    NMT_DWARF_FRAME,
    NMT_DWARF_SECTION_COUNT
};

const char *nmt_dwarf_section_name(enum nmt_dwarf_section section);

/* Start from zeros, fill in the sections, and open it. */
struct nmt_dwarf_view {
    GBytes *sections[NMT_DWARF_SECTION_COUNT]; /* owned; NULL for none */
    Dwarf *dwarf;
    Elf *elf;
    void *headers;
};

bool nmt_dwarf_view_open(struct nmt_dwarf_view *view, GError **error);
/* Leaves zeros again. */
void nmt_dwarf_view_clear(struct nmt_dwarf_view *view);
