/* Go's rows of the ledger. */
#pragma once

#include "core/process.h"
#include "runtime/go/heap.h"

/* The category of one of the names in section.h. */
uint16_t nmt_go_row(const struct nmt_process *process, const char *name);

/* Divides the arenas among the rows, page by page, and gives the tables their sum. */
void nmt_go_rows_share(struct nmt_process *process, const struct nmt_go_heap *heap);

/* A new arena is the heap's until it is next read. Any other mapping keeps `site`. */
uint32_t nmt_go_rows_place(struct nmt_process *process, const struct nmt_event *event,
                           uint32_t site);
