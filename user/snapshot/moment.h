/* A moment of a recording, as people name it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * "90s" into the recording, "14:03" or "14:03:20" local time (the last such up to `last`), or
 * an ISO 8601 date and time. Times are microseconds since the epoch.
 */
bool nmt_moment_parse(const char *text, int64_t first, int64_t last, int64_t *moment,
                      GError **error);

/* A new string in local time. */
char *nmt_moment_label(int64_t moment);
