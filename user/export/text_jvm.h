/* The lines that a JVM adds to a text report. Each prints nothing for another process. */
#pragma once

#include "export/text_rows.h"

/* Under the total. */
void nmt_text_jvm_figures(const struct nmt_text *text, const struct nmt_process_info *process);

/* In a category's row. */
void nmt_text_arenas(const struct nmt_text *text, const struct nmt_process_info *process,
                     const char *category);

/* After the categories: the subtotal of what NMT cannot see, and its parts. */
void nmt_text_outside_nmt(const struct nmt_text *text, const struct nmt_process_info *process);
