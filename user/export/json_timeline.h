/* A process's intervals and timed events, as JSON. */
#pragma once

#include "export/json_parts.h"

/* The member "timeline". */
void nmt_json_write_timeline(FILE *stream, const struct nmt_process_info *process,
                             GHashTable *frame_cache);
