/* The two tables that say which functions are inlined where in optimised code. */
#pragma once

#include <glib.h>
#include <stdint.h>

/*
 * The functions that are inlined at `offset` in the code, innermost first, as indices into its
 * literals. Returns their count: -1 if there are more than `most`, or the tables do not say.
 */
int nmt_v8_inlined_at(GBytes *positions, GBytes *inlinings, uint64_t offset, uint32_t *literals,
                      int most);
