/* The page's data on the ledgers of cgroups. */
#pragma once

#include "export/html_table.h"
#include "snapshot/snapshot.h"

void nmt_html_cgroups(struct nmt_html_table *root, const struct nmt_snapshot *snapshot);
