/* Other orders and groupings of what a snapshot holds. */
#pragma once

#include "snapshot/snapshot.h"

enum nmt_grouping {
    NMT_BY_MODULE,
    NMT_BY_THREAD,
    NMT_BY_SIZE,
    NMT_BY_NOTHING
};

extern const char *const nmt_grouping_names[];

/* What a site is ranked by: live malloc, committed or resident bytes, according to its kind. */
uint64_t nmt_site_weight(uint8_t kind, const struct nmt_usage *usage);

/* Sites are listed malloc first, then fault, then mmap. */
int nmt_site_kind_rank(uint8_t kind);

/* Pointers to the sites: by kind and weight, or for `leaks` by trend and then by growth. */
GPtrArray *nmt_view_sites(const struct nmt_process_info *process, bool leaks);

/*
 * A GArray of struct nmt_group_info whose names the process owns. A last row takes what cannot be
 * grouped that way, so that the rows add up to the total. Peaks are 0: they do not add up.
 */
GArray *nmt_view_groups(const struct nmt_process_info *process, enum nmt_grouping grouping);
