/* The heaps and the census, in text. */
#pragma once

#include "export/text_rows.h"

/* A line for each allocator, under the total. */
void nmt_text_heaps(const struct nmt_text *text, const struct nmt_process_info *process);

/* The size classes that waste most, and the census. Without `is_whole`, only the largest rows. */
void nmt_text_heap_tables(const struct nmt_text *text, const struct nmt_process_info *process,
                          bool is_whole);

void nmt_text_census_diff(const struct nmt_text *text, const struct nmt_diff *diff,
                          const struct nmt_process_diff *process, bool is_whole);
