/* What a census keeps, so that samples can be found among its blocks. */
#pragma once

#include "census/census.h"
#include "census/roots.h"

/* From the first look: what is resident, and the anonymous memory that is no allocator's. */
void nmt_places_note(struct nmt_census *census, const struct nmt_census_view *view,
                     const GArray *roots);

/* Once each block has its group: the resident bytes of the groups, and perhaps of their classes. */
void nmt_places_sum(struct nmt_census *census, bool by_class);
