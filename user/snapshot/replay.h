/* From a recording to the snapshot of one moment, with the timeline that led to it. */
#pragma once

#include "snapshot/recording.h"

/* `at` is as in moment.h, or NULL for the end. Errors read on from the file's name. */
struct nmt_snapshot *nmt_replay(const uint8_t *bytes, size_t size, const char *at, GError **error);
