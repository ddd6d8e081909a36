/* The tables that open the report of a system. */
#pragma once

#include "export/text_rows.h"

void nmt_text_system(const struct nmt_text *text, const struct nmt_snapshot *snapshot);

/* The warnings that every process has, which those tables state once. */
GHashTable *nmt_text_shared_warnings(const struct nmt_snapshot *snapshot);
