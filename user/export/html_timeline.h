/* The page's data on a process over time. */
#pragma once

#include "export/html_table.h"
#include "snapshot/snapshot.h"

/* Its intervals, its timed events, and the moments at which its rows are known. */
void nmt_html_timeline(struct nmt_html_table *row, const struct nmt_process_info *process);
