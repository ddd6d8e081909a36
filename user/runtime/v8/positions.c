#include "runtime/v8/positions.h"

#include <stdbool.h>
#include <string.h>

struct inlining {
    uint64_t position; /* of the call */
    uint32_t literal;
};

static bool take_number(const uint8_t **next, const uint8_t *end, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; *next < end && shift < 64; shift += 7) {
        *number |= (uint64_t)(**next & 0x7f) << shift;
        if (!(*(*next)++ & 0x80))
            return true;
    }
    return false;
}

/*
 * Each entry has what it adds to the offset and to the position. The first of those has flags,
 * which never vary in optimised code: a 1 in its last bit, or from V8 14 a 2 in its last two.
 */
static bool position_at(GBytes *table, uint64_t wanted, uint64_t *position)
{
    const uint8_t *next = g_bytes_get_data(table, NULL);
    const uint8_t *end = next + g_bytes_get_size(table);
    unsigned flag_bits = next < end && *next & 1 ? 1 : 2;
    uint64_t offset = 0;

    for (*position = 0; next < end;) {
        uint64_t step;
        uint64_t change;

        if (!take_number(&next, end, &step) || !take_number(&next, end, &change) ||
            step % (1U << flag_bits) != flag_bits || step > UINT32_MAX)
            return false;
        offset += step >> flag_bits;
        if (offset > wanted)
            break;
        *position += change & 1 ? ~(change >> 1) : change >> 1;
    }
    return true;
}

/* Counted from 1; 0 is the function that was compiled. */
static size_t inlining_of(uint64_t position)
{
    return position >> 31 & UINT16_MAX;
}

int nmt_v8_inlined_at(GBytes *positions, GBytes *inlinings, uint64_t offset, uint32_t *literals,
                      int most)
{
    const uint8_t *all = g_bytes_get_data(inlinings, NULL);
    struct inlining inlining;
    int count = 0;

    /* Before V8 14, Maglev records no positions. */
    if (!g_bytes_get_size(positions) || g_bytes_get_size(inlinings) % sizeof(inlining) ||
        !position_at(positions, offset, &inlining.position))
        return -1;
    for (size_t number; (number = inlining_of(inlining.position));) {
        if (count == most || number > g_bytes_get_size(inlinings) / sizeof(inlining))
            return -1;
        memcpy(&inlining, all + (number - 1) * sizeof(inlining), sizeof(inlining));
        literals[count++] = inlining.literal;
    }
    return count;
}
