/* The heaps and the census, in JSON. Each of these adds members to a process's object. */
#pragma once

#include "export/json_parts.h"

void nmt_json_add_heap(json_t *object, const struct nmt_process_info *process);
void nmt_json_add_heap_diff(json_t *object, const struct nmt_diff *diff,
                            const struct nmt_process_diff *process);
