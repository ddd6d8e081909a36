#include "runtime/cpython/lines.h"

#define RANGE_WITHOUT_LINE (-128)
#define STARTS_ENTRY 0x80
#define VARINT_GOES_ON 0x40

enum location_code {
    ONE_LINE = 10,
    NO_COLUMNS = 13,
    LONG_FORM,
    NO_LOCATION
};

/* Pairs of steps in bytes and in lines. A line begins at the end of its step. */
static int64_t by_lnotab(const struct nmt_python_lines *lines, int64_t offset)
{
    int64_t line = lines->first_line;

    for (size_t at = 0; at + 1 < lines->size && (offset -= lines->table[at]) >= 0; at += 2)
        line += (int8_t)lines->table[at + 1];
    return line;
}

/* The same pairs, but a line covers its step. */
static int64_t by_ranges(const struct nmt_python_lines *lines, int64_t offset)
{
    int64_t line = lines->first_line;

    for (size_t at = 0; at + 1 < lines->size; at += 2) {
        int step = (int)(int8_t)lines->table[at + 1];

        line += step == RANGE_WITHOUT_LINE ? 0 : step;
        if ((offset -= lines->table[at]) < 0)
            return step == RANGE_WITHOUT_LINE ? 0 : line;
    }
    return 0;
}

static int64_t signed_varint(const struct nmt_python_lines *lines, size_t at)
{
    uint64_t value = 0;

    for (unsigned shift = 0; at < lines->size && shift < 32; at++, shift += 6) {
        value |= (uint64_t)(lines->table[at] & (VARINT_GOES_ON - 1)) << shift;
        if (!(lines->table[at] & VARINT_GOES_ON))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of an entry has its top bit set, so columns need no decoding. */
static int64_t by_locations(const struct nmt_python_lines *lines, int64_t index)
{
    int64_t line = lines->first_line;

    for (size_t at = 0; at < lines->size; at++) {
        unsigned code = lines->table[at] >> 3 & 0xf;

        if (!(lines->table[at] & STARTS_ENTRY))
            continue;
        if (code == NO_COLUMNS || code == LONG_FORM)
            line += signed_varint(lines, at + 1);
        else if (code >= ONE_LINE && code < NO_COLUMNS)
            line += code - ONE_LINE;
        if ((index -= (lines->table[at] & 7) + 1) < 0)
            return code == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t nmt_python_line_at(const struct nmt_python_lines *lines, int32_t position)
{
    int64_t line = position < 0                          ? lines->first_line
                   : lines->format == NMT_PY_LNOTAB      ? by_lnotab(lines, position)
                   : lines->format == NMT_PY_LINE_RANGES ? by_ranges(lines, 2 * (int64_t)position)
                                                         : by_locations(lines, position);

    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
