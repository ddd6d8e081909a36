/* Reading the payload of format 1, which has fields in a fixed order and no tags. */
#pragma once

#include "snapshot/cursor.h"

/* Into a new snapshot, whose references are then still to be checked. */
void nmt_version_1_read(struct nmt_cursor *cursor, struct nmt_snapshot *snapshot);

/* What each level measured in version 1, whose files do not say. */
uint32_t nmt_version_1_figures(enum nmt_level level);
