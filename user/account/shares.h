/* Anonymous memory that a runtime accounts for itself, page by page or only as a sum. */
#pragma once

#include "base/spans.h"

struct nmt_share {
    uint16_t category;
    /* A sealed span set. NULL for `bytes` at unknown addresses, of memory with no other owner. */
    GArray *spans;
    uint64_t bytes;
    uint16_t source; /* for those: a category of mappings that may hold them too */
};

/*
 * A GArray of struct nmt_share, which owns their spans. They do not overlap. The last with spans is
 * the main one: it names the mappings, and gives up the pages that fault sites have taken.
 */
GArray *nmt_shares_new(void);

/* `shares` may be NULL for all of these. The first two make a sealed span set. */
GArray *nmt_shares_spans(const GArray *shares);
GArray *nmt_shares_side_spans(const GArray *shares); /* without the main share's */
uint64_t nmt_shares_unplaced(const GArray *shares);
/* The main share's category if any share has the address, or else 0. */
uint16_t nmt_shares_category_at(const GArray *shares, uint64_t address);
