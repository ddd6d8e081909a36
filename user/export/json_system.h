/* The JSON of the system around the processes. */
#pragma once

#include "export/json_parts.h"

/* An object with the members "system", "cgroups" and "exited". */
json_t *nmt_json_system(const struct nmt_snapshot *snapshot);
