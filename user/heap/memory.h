/* A process's memory, live or in a core file, and the ways to read it that bring no page in. */
#pragma once

#include "base/arithmetic.h"
#include "base/spans.h"
#include "base/vmas.h"

#define NMT_WINDOW_BYTES (256 * NMT_KIB)

struct nmt_target_memory {
    bool (*read)(void *data, uint64_t address, void *buffer, size_t size);
    void *data;
    const GArray *vmas;
    const GArray *resident; /* sealed span sets; reading any other page would bring it in */
    const GArray *missing;  /* optional: what was cut off a core file */
};

/* Whether part of the range may hold data that cannot be had, as in swap. */
bool nmt_target_hides(const struct nmt_target_memory *memory, uint64_t start, uint64_t end);

/* Whether all of the range is private memory, where an allocator could keep its blocks. */
bool nmt_target_is_private(const struct nmt_target_memory *memory, uint64_t start, uint64_t end);

/* For a structure that a pointer leads to. Its page may have been touched since `resident`. */
bool nmt_target_fetch(const struct nmt_target_memory *memory, uint64_t address, void *buffer,
                      size_t size);

/* For reading in address order, in large pieces. */
struct nmt_window {
    const struct nmt_target_memory *memory;
    uint8_t *bytes;
    uint64_t start;
    uint64_t end;
    GArray *failed; /* an unsealed span set: resident pages that could not be read */
};

void nmt_window_init(struct nmt_window *window, const struct nmt_target_memory *memory);
void nmt_window_clear(struct nmt_window *window);
void nmt_window_fill(struct nmt_window *window, uint64_t address, size_t size);

/* At most NMT_WINDOW_BYTES, which last until the next call. What cannot be read is zero. */
static inline const void *nmt_window_at(struct nmt_window *window, uint64_t address, size_t size)
{
    if (address < window->start || address + size > window->end)
        nmt_window_fill(window, address, size);
    return window->bytes + (address - window->start);
}

/* The next resident piece of [*at, end) that fits a window; moves *at to it. 0 if there is none. */
size_t nmt_target_next_piece(const struct nmt_target_memory *memory, uint64_t *at, uint64_t end);

#define NMT_FOR_PIECES(at, size, memory, start, end)                                               \
    for (uint64_t(at) = (start), (size); ((size) = nmt_target_next_piece(memory, &(at), end));     \
         (at) += (size))
