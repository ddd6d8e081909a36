/* The page's data on what `explain` says. */
#pragma once

#include "export/html_table.h"
#include "snapshot/snapshot.h"

/* The verdict, the causes of the whole snapshot, and what could not be seen. */
void nmt_html_answer(struct nmt_html_table *root, const struct nmt_snapshot *snapshot);

/* Its remarks, and if the snapshot has other processes too, its own first causes. */
void nmt_html_process_answer(struct nmt_html_table *row, const struct nmt_snapshot *snapshot,
                             const struct nmt_process_info *process);
