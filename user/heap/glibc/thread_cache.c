#include "heap/glibc/thread_cache.h"

#include "heap/glibc/layout.h"

#define SMALL_BINS 64
#define MAX_BINS 76
#define MAX_CACHED_CHUNKS 65535

static const struct version {
    uint64_t chunk_size;
    unsigned bins;
    unsigned count_bytes;
} versions[] = {{0x250, SMALL_BINS, 1} /* from 2.26 */,
                {0x290, SMALL_BINS, 2} /* from 2.30 */,
                {0x300, MAX_BINS, 2} /* from 2.42 */,
                {0x310, MAX_BINS, 2} /* in 2.43 */};

static const struct version *version_of(uint64_t chunk_size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        if (versions[i].chunk_size == chunk_size)
            return &versions[i];
    return NULL;
}

bool nmt_glibc_may_be_thread_cache(uint64_t chunk_size)
{
    return version_of(chunk_size);
}

/* The size of the block's chunk, or 0 if that does not belong in the bin. */
static uint64_t size_in_bin(struct nmt_walk *walk, uint64_t block, unsigned bin)
{
    uint64_t size =
        block % CHUNK_ALIGNMENT || !nmt_ranges_find(walk->memory->resident, block)
            ? 0
            : chunk_size(&(struct chunk){.size = nmt_walk_word(walk, block - sizeof(uint64_t))});

    return (bin < SMALL_BINS ? size == fast_size(bin) : size >= fast_size(SMALL_BINS)) ? size : 0;
}

/* Returns the bytes of its chunks; or 0, with `blocks` as it was, if it is no such list. */
static uint64_t add_list(struct nmt_walk *walk, uint64_t first, unsigned bin, unsigned length,
                         GArray *blocks)
{
    guint before = blocks->len;
    uint64_t bytes = 0;
    uint64_t at = first;

    for (uint64_t size;
         at && blocks->len - before < length && (size = size_in_bin(walk, at, bin));) {
        uint64_t link = nmt_walk_word(walk, at);
        uint64_t unmasked = unmasked_link(at - offsetof(struct chunk, forward), link);

        g_array_append_val(blocks, at);
        bytes += size;
        at = !unmasked || size_in_bin(walk, unmasked, bin) ? unmasked : link;
    }
    if (!at && (length == MAX_CACHED_CHUNKS || blocks->len - before == length))
        return bytes;
    g_array_set_size(blocks, before);
    return 0;
}

/* The newest version counts each bin's free slots instead of its chunks. */
static unsigned length_of(const struct version *version, const uint8_t *counts, unsigned bin)
{
    if (version->bins == MAX_BINS)
        return MAX_CACHED_CHUNKS;
    return version->count_bytes == 1 ? counts[bin] : ((const uint16_t *)counts)[bin];
}

static bool has_its_counts(const struct version *version, const uint64_t *words,
                           const uint64_t *firsts)
{
    const uint16_t *slots = (const uint16_t *)words;
    unsigned misfits = 0;

    for (unsigned bin = 0; bin < version->bins; bin++) {
        if (firsts[bin] % CHUNK_ALIGNMENT)
            return false;
        misfits += version->bins == MAX_BINS
                       ? !firsts[bin] && !slots[bin]
                       : !firsts[bin] != !length_of(version, (const uint8_t *)words, bin);
    }
    /* One bin may be changing. */
    return misfits <= 1;
}

void nmt_glibc_add_thread_cache(struct nmt_walk *walk, uint64_t block, uint64_t chunk_size,
                                GArray *unlisted)
{
    const struct version *version = version_of(chunk_size);
    const uint64_t *words = nmt_window_at(&walk->window, block, chunk_size - sizeof(uint64_t));
    const uint64_t *firsts = words + version->bins * version->count_bytes / sizeof(*words);
    uint64_t cached = 0;

    if (!has_its_counts(version, words, firsts))
        return;
    for (unsigned bin = 0; bin < version->bins; bin++)
        cached += add_list(walk, firsts[bin], bin, length_of(version, (const uint8_t *)words, bin),
                           unlisted);
    walk->heap.cached += cached;
    if (cached)
        g_array_append_val(unlisted, block);
}
