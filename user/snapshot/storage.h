/* Snapshot files: a header, and a payload compressed with zlib. */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

#define NMT_SNAPSHOT_VERSION 2
#define NMT_MAX_SNAPSHOT_BYTES (UINT64_C(256) << 20)

bool nmt_snapshot_save(const struct nmt_snapshot *snapshot, const char *path, GError **error);

/* A decoding error reads on from the file's name: "is truncated". */
GBytes *nmt_snapshot_encode(const struct nmt_snapshot *snapshot, GError **error);
struct nmt_snapshot *nmt_snapshot_decode(const uint8_t *bytes, size_t size, GError **error);
/* For one of the many in a recording: what it takes is subtracted from their common `allowance`. */
struct nmt_snapshot *nmt_snapshot_decode_within(const uint8_t *bytes, size_t size,
                                                uint64_t *allowance, GError **error);
