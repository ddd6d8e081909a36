/* The bounded history of the processes that have exited. */
#pragma once

#include "snapshot/snapshot.h"

struct nmt_exits {
    GPtrArray *kept; /* struct nmt_process_info, oldest first */
    guint most_kept;
    GHashTable *by_name; /* struct nmt_exits_info: every one that exited */
    GStringChunk *names;
};

void nmt_exits_init(struct nmt_exits *exits, guint most_kept);
void nmt_exits_clear(struct nmt_exits *exits);

/* Takes over `process`. Returns false if the tables of an earlier one had to make room. */
bool nmt_exits_add(struct nmt_exits *exits, struct nmt_process_info *process, uint64_t peak_rss);

/* Fills the snapshot's `exits`, most frequent first. */
void nmt_exits_summarise(const struct nmt_exits *exits, struct nmt_snapshot *snapshot);
