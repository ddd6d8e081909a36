/* The totals of a service, in text and JSON. */
#pragma once

#include <jansson.h>

#include "export/text_rows.h"

/* With a row for each of the `most` processes that have the most memory of their own. */
void nmt_text_service(const struct nmt_text *text, const struct nmt_snapshot *snapshot, guint most);

/* The members that a report has for it. */
json_t *nmt_json_service(const struct nmt_snapshot *snapshot);
