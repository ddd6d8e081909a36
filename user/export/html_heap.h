/* The page's data on a process's heaps and its census. */
#pragma once

#include "export/html_table.h"
#include "snapshot/diff.h"

void nmt_html_heap(struct nmt_html_table *row, const struct nmt_process_info *process);
void nmt_html_heap_diff(struct nmt_html_table *row, const struct nmt_process_diff *process);
