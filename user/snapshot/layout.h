/* The order of a snapshot's fields, as docs/formats.md describes it. */
#pragma once

#include "snapshot/codec.h"
#include "snapshot/snapshot.h"

/* Writes the snapshot, or reads it into a new one and checks every index in it. */
void nmt_layout_code(struct nmt_codec *codec, struct nmt_snapshot *snapshot);

/* What each level measured in version 1, whose files do not say. */
uint32_t nmt_version_1_figures(enum nmt_level level);
