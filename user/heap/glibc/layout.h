/* glibc's malloc_state, heap_info and malloc_chunk, as they lie in memory from 2.27 on. */
#pragma once

#include <stddef.h>

#include "base/arithmetic.h"

#define FAST_BINS 10
#define BINS 127
#define HEAP_RESERVATION (64 * NMT_MIB)
#define NONCONTIGUOUS 2
#define CHUNK_ALIGNMENT 16
#define MIN_CHUNK 32
#define PREVIOUS_IN_USE 1

struct arena {
    int32_t mutex, flags, have_fast_chunks, padding;
    uint64_t fast_bins[FAST_BINS];
    uint64_t top, last_remainder;
    struct {
        uint64_t forward, back;
    } bins[BINS];
    uint32_t bin_map[4];
    uint64_t next, next_free, attached_threads, system_bytes, max_system_bytes;
};

/* From 2.43 an arena has no fast bins. It is read as if it had, and began this much earlier. */
#define FAST_BINS_BYTES (offsetof(struct arena, top) - offsetof(struct arena, have_fast_chunks))

struct heap_header {
    uint64_t arena, previous, size;
};

struct chunk {
    uint64_t previous_size, size, forward, back;
};

static inline uint64_t chunk_size(const struct chunk *chunk)
{
    return chunk->size & ~(uint64_t)7;
}

static inline uint64_t chunk_aligned(uint64_t address)
{
    return (address + CHUNK_ALIGNMENT - 1) & ~(uint64_t)(CHUNK_ALIGNMENT - 1);
}

/* A bin's two pointers are laid out as if they were those of a chunk at this address. */
static inline uint64_t bin_address(uint64_t arena_address, unsigned bin)
{
    return arena_address + offsetof(struct arena, bins) + bin * 2 * sizeof(uint64_t) -
           offsetof(struct chunk, forward);
}

static inline uint64_t fast_size(unsigned bin)
{
    return MIN_CHUNK + bin * (uint64_t)CHUNK_ALIGNMENT;
}

/* From glibc 2.32 a fast bin's link is masked with its own address. */
static inline uint64_t unmasked_link(uint64_t chunk_address, uint64_t forward)
{
    return forward ^ (chunk_address + offsetof(struct chunk, forward)) >> 12;
}
