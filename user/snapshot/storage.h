/* Snapshot files: a header, and the layout compressed with zlib. */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

#define NMT_SNAPSHOT_VERSION 1

bool nmt_snapshot_save(const struct nmt_snapshot *snapshot, const char *path, GError **error);
/* A recording is read too, as it stood at its end, or `at` a moment as in moment.h. */
struct nmt_snapshot *nmt_snapshot_load(const char *path, GError **error);
struct nmt_snapshot *nmt_snapshot_load_at(const char *path, const char *at, GError **error);

/* The same, in memory. A decoding error reads on from the file's name: "is truncated". */
GBytes *nmt_snapshot_encode(const struct nmt_snapshot *snapshot, GError **error);
struct nmt_snapshot *nmt_snapshot_decode(const uint8_t *bytes, size_t size, GError **error);
/* For one of the many in a recording: what it takes is subtracted from their common `allowance`. */
struct nmt_snapshot *nmt_snapshot_decode_within(const uint8_t *bytes, size_t size,
                                                uint64_t *allowance, GError **error);
