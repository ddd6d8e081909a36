/* The members `causes` and `verdict` of a JSON report. */
#pragma once

#include "export/json_parts.h"

json_t *nmt_json_causes(const struct nmt_snapshot *snapshot);
