/*
 * Compilers move a function's rare paths away from it (f.cold), or each of its basic blocks
 * (f.__part.1 and f.eh, with -fbasic-block-sections). Such a part runs in its function's frame.
 */
#pragma once

#include <glib.h>

#include "binary/symbol.h"

/* How much of the name is its function's, or 0 if it is not a part's. */
size_t nmt_parts_function_length(const char *name);

/*
 * Sets `to_function` in the parts of one symbol table, wherever there is no doubt. Its symbols are
 * the last in `symbols`, in the table's order. `file_starts` has the index (guint) of its first,
 * and of the first after each of its STT_FILE entries.
 */
void nmt_parts_link(GArray *symbols, const GArray *file_starts);
