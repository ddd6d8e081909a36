/* What was live at the peak, as text. */
#pragma once

#include "export/text_rows.h"

/* The most functions to list is `top`, or the usual for 0. */
void nmt_text_peak(const struct nmt_text *text, const struct nmt_process_info *process,
                   uint64_t top);
void nmt_text_peak_diff(const struct nmt_text *text, const struct nmt_process_diff *diff,
                        uint64_t top);
/* For `explain`: a few lines, and only if the peak was well above the end. */
void nmt_text_peak_in_brief(const struct nmt_text *text, const struct nmt_process_info *process);

/* A line for a category or a site, if it has something to say. `old` is NULL in a report. */
void nmt_text_row_at_peak(const struct nmt_text *text, const char *indent,
                          const struct nmt_usage *now, const struct nmt_usage *old);
/* Whether one of its own peaks differs by the scale. */
bool nmt_text_peak_changed(const struct nmt_text *text, const struct nmt_usage *now,
                           const struct nmt_usage *old);
