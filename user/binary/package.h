/* A .dwp file: the split units of one program, with an index. GNU's version 2 and DWARF 5's. */
#pragma once

#include "binary/dwarf_view.h"
#include "binary/sections.h"

struct nmt_package;

/* Reads its index. `sections` must outlive it. */
struct nmt_package *nmt_package_new(struct nmt_sections *sections, GError **error);
void nmt_package_free(struct nmt_package *package);

bool nmt_package_has_unit(const struct nmt_package *package, uint64_t id);

/*
 * Fills in the sections that the unit's .dwo had, less the type units that were kept from another.
 * Fails with ENOENT if the index lacks it.
 */
bool nmt_package_read_unit(struct nmt_package *package, uint64_t id, struct nmt_dwarf_view *view,
                           GError **error);

/* What the section is called in a .dwo or .dwp. */
struct nmt_split_name {
    char text[32];
};
struct nmt_split_name nmt_split_section_name(enum nmt_dwarf_section section);
