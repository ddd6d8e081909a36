/* What a census keeps, so that samples can be found among its blocks. */
#pragma once

#include "census/result.h"
#include "census/roots.h"

/* From the first look: what is resident, and the anonymous memory that is no allocator's. */
void nmt_places_note(struct nmt_census *census, const struct nmt_census_view *view,
                     const GArray *roots);

/* Once each block has its group: the resident bytes of the groups, and perhaps of their classes. */
void nmt_places_sum(struct nmt_census *census, bool by_class);

void nmt_census_drop_blocks(struct nmt_census *census);

/* Words up to 256 bytes, and then four classes for each doubling. */
unsigned nmt_census_class_of(uint64_t size);

/* The block that holds an address. */
struct nmt_census_place {
    uint32_t group; /* or, with nothing else, NMT_CENSUS_OUTSIDE or NMT_NO_BLOCK */
    bool is_indirect;
    uint64_t start;
    uint64_t size;
    uint64_t resident;
    uint64_t object; /* the address of the language's object that it is, or 0 */
};

struct nmt_census_place nmt_census_place_of(const struct nmt_census *census, uint64_t address);
