/* Opening a snapshot or a recording by its path. */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

/* A recording is read as it stood at its end, or `at` a moment as in moment.h. */
struct nmt_snapshot *nmt_snapshot_load(const char *path, GError **error);
struct nmt_snapshot *nmt_snapshot_load_at(const char *path, const char *at, GError **error);
