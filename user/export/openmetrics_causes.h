/* The metrics of censuses, and of the causes that rest on them. */
#pragma once

#include "export/report.h"

/* For those of the first `most` processes that have a census. */
void nmt_openmetrics_causes(FILE *stream, const struct nmt_snapshot *snapshot,
                            const GPtrArray *processes, guint most);
