/* Little-endian fields of untrusted bytes. A read past the end gives 0, and is remembered. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct nmt_field_reader {
    const uint8_t *bytes;
    uint64_t size;
    uint64_t at;
    bool has_failed;
};

static inline struct nmt_field_reader nmt_fields_of(GBytes *bytes, uint64_t at)
{
    return (struct nmt_field_reader){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), at,
                                     false};
}

/* `width` is in bytes, and at most 8. */
static inline uint64_t nmt_fields_next(struct nmt_field_reader *reader, unsigned width)
{
    uint64_t value = 0;

    reader->has_failed |= reader->at > reader->size || width > reader->size - reader->at;
    for (unsigned i = 0; i < width && !reader->has_failed; i++)
        value |= (uint64_t)reader->bytes[reader->at++] << 8 * i;
    return value;
}

static inline uint64_t nmt_fields_at(struct nmt_field_reader *reader, uint64_t at, unsigned width)
{
    reader->at = at;
    return nmt_fields_next(reader, width);
}

static inline uint64_t nmt_fields_next_uleb(struct nmt_field_reader *reader)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = nmt_fields_next(reader, 1);

        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    reader->has_failed = true;
    return 0;
}
