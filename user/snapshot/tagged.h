/*
 * The payload of format 2: the message of docs/snapshot.proto. It goes straight between bytes and
 * the snapshot, since protobuf-c would keep a second copy several times as large.
 */
#pragma once

#include "snapshot/cursor.h"

GString *nmt_tagged_write(const struct nmt_snapshot *snapshot);

/* Into a new snapshot, whose references are then still to be checked. Skips unknown fields. */
void nmt_tagged_read(struct nmt_cursor *cursor, struct nmt_snapshot *snapshot);
