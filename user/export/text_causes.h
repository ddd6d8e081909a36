/* Causes as text: at the head of a report, and as the whole answer of `explain`. */
#pragma once

#include "export/text_rows.h"

/* Those of the process, and what else stands out in it. */
void nmt_text_causes(const struct nmt_text *text, const struct nmt_snapshot *snapshot,
                     const struct nmt_process_info *process);

nmt_report_writer nmt_text_explanation;
