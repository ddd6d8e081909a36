/* The ledgers of cgroups, as text. */
#pragma once

#include "export/text_rows.h"

/* Every row and holding that reaches the scale. */
void nmt_text_cgroups(const struct nmt_text *text, const struct nmt_snapshot *snapshot);

/* For one screen: the largest rows of the cgroups that are the targets' own, or are filling. */
void nmt_text_cgroups_briefly(const struct nmt_text *text, const struct nmt_snapshot *snapshot);
