/* A core file in the place of a process. Only one thread at a time may use its handle. */
#pragma once

#include "core/handle.h"

/* Adds to `warnings` new strings that say what the file lacks. *written is in microseconds. */
struct nmt_handle *nmt_core_handle_open(const char *path, const char *const *debug_directories,
                                        GPtrArray *warnings, int64_t *written, GError **error);
