/* The strings of a snapshot. */
#pragma once

#include <glib.h>

/* A valid UTF-8 copy that lives as long as `strings`. NULL stays NULL. */
const char *nmt_snapshot_string(GStringChunk *strings, const char *text);
