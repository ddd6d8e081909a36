/*
 * The books of an allocator that cuts its memory into runs of equal blocks. Its reader claims the
 * memory, names the cached blocks, adds the runs in address order, and closes. Whatever it has
 * claimed and is in no live block is free.
 */
#pragma once

#include "heap/walk.h"

/* No allocator has more blocks in a run. */
#define NMT_MAX_RUN_BLOCKS 65536

/* In `is_free`, for a slot that is no block because a run of smaller ones lies in it. */
#define NMT_HOLDS_RUN 2

struct nmt_run {
    uint64_t start;
    uint64_t block_size;
    uint32_t count;
    const uint8_t *is_free; /* one for each block; NULL if none is */
    /* Optional. Narrows a live block to the bytes that the program has. */
    struct nmt_span (*narrow)(struct nmt_walk *walk, struct nmt_span block);
};

/* These three return false, and do nothing, for a range that no allocator could have. */
bool nmt_runs_claim(struct nmt_walk *walk, uint64_t start, uint64_t end);
/* Its own structures, whose pointers keep no block alive. A block that begins there is not listed.
 */
bool nmt_runs_claim_table(struct nmt_walk *walk, uint64_t start, uint64_t end);
/* What was torn in reading or is damaged. */
bool nmt_runs_give_up(struct nmt_walk *walk, uint64_t start, uint64_t end);

/* A block that its run counts as in use, but is in a thread's cache. */
void nmt_runs_add_cached(struct nmt_walk *walk, uint64_t address);
void nmt_runs_add(struct nmt_walk *walk, const struct nmt_run *run);

/*
 * Marks the blocks of a free list that stays within `run`, and returns how many there are; or -1 if
 * it strays or comes round to one that is marked.
 */
int64_t nmt_runs_mark_list(struct nmt_walk *walk, const struct nmt_run *run, uint8_t *is_free,
                           uint64_t first);

/* Sets the heap's state and figures. */
void nmt_runs_close(struct nmt_walk *walk);
