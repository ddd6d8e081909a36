/*
 * Finding an arena's free chunks by reading its memory from end to end, in large pieces. Following
 * its lists costs a system call for each chunk, which is slower once they are long.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "heap/glibc/fast_index.h"
#include "heap/glibc/layout.h"

/* Reads at least one chunk header and at most `size` bytes. Returns how many, or 0. */
typedef size_t nmt_piece_reader(void *data, uint64_t address, void *buffer, size_t size);

struct nmt_glibc_sweep {
    nmt_piece_reader *read;
    void *data;
    guint max_chunks;   /* of each kind */
    GArray *free_spans; /* the chunks in ordinary bins are appended, in address order */

    uint64_t free_bytes;
    bool links_agree; /* the chunks found are just those that the bins link together */
    struct nmt_fast_index *fast;
};

/*
 * Takes the first four members, and sets the others. `segments` is a sealed span set, each span
 * going from a first chunk to the header that follows the last. Fails if it loses its way.
 * The caller frees `fast` either way.
 */
bool nmt_glibc_sweep_run(struct nmt_glibc_sweep *sweep, uint64_t arena_address,
                         const struct arena *arena, const GArray *segments);
