/* The arenas of mimalloc 3, in which all that is in no page is free. */
#include "heap/mimalloc/pages.h"

#define HEADER_WORDS 12
#define TAIL_WORDS 12
#define SLICES_MULTIPLE 512

/* The header has the number of slices, and then how many of them it takes itself. */
static void claim_arena(struct nmt_walk *walk, uint64_t header, uint64_t start,
                        uint64_t least_slices)
{
    for (size_t i = 0; i < HEADER_WORDS; i++) {
        uint64_t slices = nmt_walk_word(walk, header + i * sizeof(uint64_t));
        uint64_t own_slices = nmt_walk_word(walk, header + (i + 1) * sizeof(uint64_t));

        if (slices >= least_slices && slices <= UINT32_MAX && slices % SLICES_MULTIPLE == 0 &&
            own_slices - 1 < least_slices &&
            nmt_runs_claim(walk, start, start + slices * SLICE_BYTES)) {
            nmt_runs_claim_table(walk, start, start + own_slices * SLICE_BYTES);
            return;
        }
    }
}

/* A descriptor ends with the page's arena, and its first slice and slice count there. */
void nmt_mimalloc_claim_arena(struct nmt_walk *walk, GHashTable *claimed, uint64_t tail,
                              uint64_t page_start, uint64_t alignment)
{
    uint64_t words[TAIL_WORDS];

    if (!nmt_walk_fetch(walk, tail, words, sizeof(words)))
        return;
    for (size_t i = 0; i + 1 < TAIL_WORDS; i++) {
        uint64_t start = words[i] - words[i] % alignment;
        uint64_t first = (uint32_t)words[i + 1];
        uint64_t count = words[i + 1] >> 32;

        if (start && words[i] % SLICE_BYTES == 0 &&
            (page_start - start) / SLICE_BYTES - first < count &&
            g_hash_table_add(claimed, GSIZE_TO_POINTER(words[i])))
            claim_arena(walk, words[i], start, first + count);
    }
}
