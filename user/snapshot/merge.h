/* Adding the ticks of a recording to its tables, which must not be shared yet. */
#pragma once

#include "snapshot/snapshot.h"

struct nmt_merge;

enum nmt_merge_part {
    NMT_MERGE_USAGE = 1 << 0, /* the tick is later than the tables, and brings them up to date */
    NMT_MERGE_EVENTS = 1 << 1
};

struct nmt_merge *nmt_merge_begin(struct nmt_snapshot *tables);
/* In the order that they were recorded. */
void nmt_merge_tick(struct nmt_merge *merge, const struct nmt_snapshot *tick, unsigned parts);
void nmt_merge_end(struct nmt_merge *merge);
