/* A Go process, as those who read its memory need it. */
#pragma once

#include <string.h>

#include "heap/memory.h"
#include "runtime/go/binary.h"

struct nmt_go_target {
    const struct nmt_go_binary *binary; /* with a table and a layout */
    uint64_t bias;
    struct nmt_target_memory memory;
};

/* `variable` is an address in the binary, or 0 for one that was not found. */
bool nmt_go_read_global(const struct nmt_go_target *target, uint64_t variable, void *buffer,
                        size_t size);

/* A new sorted GArray of the pointers in a slice; NULL if it is unreadable, or longer than `most`.
 */
GArray *nmt_go_read_pointers(const struct nmt_go_target *target, uint64_t variable, uint64_t most);

/* Copies a structure through the window, or on its own if its page has come in since the reading.
 */
bool nmt_go_copy(struct nmt_window *window, uint64_t address, void *buffer, size_t size);

/* Whether a structure could lie there. */
static inline bool nmt_go_is_address(uint64_t address)
{
    return address >= NMT_PAGE_SIZE && address < UINT64_C(1) << 56;
}

/* A little-endian number of up to eight bytes, from a copy of a structure. */
static inline uint64_t nmt_go_number(const void *structure, size_t offset, size_t size)
{
    uint64_t number = 0;

    memcpy(&number, (const uint8_t *)structure + offset, size);
    return number;
}

static inline uint64_t nmt_go_word(const void *structure, size_t offset)
{
    return nmt_go_number(structure, offset, sizeof(uint64_t));
}
