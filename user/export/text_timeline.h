/* A process's intervals and timed events, as text. */
#pragma once

#include "export/text_rows.h"

/* `detail` adds each interval's categories, and all timed events and not only the stalls. */
void nmt_text_timeline(const struct nmt_text *text, const struct nmt_snapshot *snapshot,
                       const struct nmt_process_info *process, bool detail);
