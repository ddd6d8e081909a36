/* Other orders and groupings of what a snapshot holds. */
#pragma once

#include "snapshot/snapshot.h"

enum nmt_grouping {
    NMT_BY_MODULE,
    NMT_BY_THREAD,
    NMT_BY_SIZE,
    NMT_BY_FUNCTION, /* see diagnose/own_code.h */
    NMT_BY_NOTHING
};

extern const char *const nmt_grouping_names[];

/*
 * What a site is ranked by: live malloc, committed or resident bytes, according to its kind. If the
 * snapshot's `figures` have NMT_FIGURE_TOUCHES, the question is who holds RSS, and it is resident
 * bytes for every kind.
 */
uint64_t nmt_site_weight(uint32_t figures, uint8_t kind, const struct nmt_usage *usage);

/* How fast that weight grows, in bytes a second. A mapping's resident growth is an estimate. */
int64_t nmt_site_growth(uint32_t figures, const struct nmt_site_info *site);

/* Sites are listed malloc and a runtime's first, then fault, then mmap; ranked by resident bytes,
 * they mix. */
int nmt_site_kind_rank(uint32_t figures, uint8_t kind);

/* Pointers to the sites: by kind and weight, or for `leaks` by trend and then by growth. */
GPtrArray *nmt_view_sites(const struct nmt_process_info *process, uint32_t figures, bool leaks);

/*
 * A GArray of struct nmt_group_info whose names the process owns. A last row takes what cannot be
 * grouped that way, so that the rows add up to the total. Peaks are 0: they do not add up.
 */
GArray *nmt_view_groups(const struct nmt_process_info *process, enum nmt_grouping grouping);

/* The same, with a row for each name that `name_of` gives to sites. */
GArray *nmt_view_named_sites(const struct nmt_process_info *process,
                             const char *(*name_of)(void *data, const struct nmt_site_info *site),
                             void *data);
