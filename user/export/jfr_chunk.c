#include "export/jfr_chunk.h"

#include <endian.h>

#include "base/clock.h"
#include "export/jfr_metadata.h"

#define COMPRESSED_INTEGERS 1
#define LAST_CHUNK 2

struct __attribute__((packed)) header {
    char magic[4];
    uint16_t major;
    uint16_t minor;
    uint64_t size;
    uint64_t pools_offset;
    uint64_t metadata_offset;
    uint64_t start;
    uint64_t duration;
    uint64_t start_ticks;
    uint64_t ticks_per_second;
    uint32_t flags;
};

struct pool {
    GHashTable *keys; /* by value */
    GString *entries;
};

struct nmt_jfr_chunk {
    GString *records;
    struct pool pools[NMT_JFR_TYPE_COUNT];
};

static void free_value(void *value)
{
    g_string_free(value, TRUE);
}

static void put_value(GString *target, const GString *value)
{
    g_string_append_len(target, value->str, (gssize)value->len);
}

struct nmt_jfr_chunk *nmt_jfr_chunk_new(void)
{
    struct nmt_jfr_chunk *chunk = g_new(struct nmt_jfr_chunk, 1);

    chunk->records = g_string_new(NULL);
    for (enum nmt_jfr_type type = 0; type < NMT_JFR_TYPE_COUNT; type++)
        chunk->pools[type] =
            (struct pool){g_hash_table_new_full((GHashFunc)g_string_hash,
                                                (GEqualFunc)g_string_equal, free_value, NULL),
                          g_string_new(NULL)};
    return chunk;
}

void nmt_jfr_add_event(struct nmt_jfr_chunk *chunk, enum nmt_jfr_type type, GString *value)
{
    /* A record's size counts itself, and the type, which is one byte. */
    G_STATIC_ASSERT(NMT_JFR_TYPE_COUNT < 0x80);
    unsigned size_length = 1;

    while ((value->len + 1 + size_length) >> (7 * size_length))
        size_length++;
    nmt_jfr_put_number(chunk->records, value->len + 1 + size_length);
    nmt_jfr_put_number(chunk->records, type);
    put_value(chunk->records, value);
    free_value(value);
}

uint64_t nmt_jfr_add_constant(struct nmt_jfr_chunk *chunk, enum nmt_jfr_type type, GString *value)
{
    const struct pool *pool = &chunk->pools[type];
    guint key = GPOINTER_TO_UINT(g_hash_table_lookup(pool->keys, value));

    if (key) {
        free_value(value);
        return key;
    }
    key = g_hash_table_size(pool->keys) + 1;
    nmt_jfr_put_number(pool->entries, key);
    put_value(pool->entries, value);
    g_hash_table_insert(pool->keys, value, GUINT_TO_POINTER(key));
    return key;
}

uint64_t nmt_jfr_add_name(struct nmt_jfr_chunk *chunk, enum nmt_jfr_type type, const char *text)
{
    GString *value = g_string_new(NULL);

    nmt_jfr_put_text(value, text);
    return nmt_jfr_add_constant(chunk, type, value);
}

/* Frees the pools. Readers refuse an empty one. */
static GString *take_pools(struct nmt_jfr_chunk *chunk)
{
    g_autoptr(GString) all = g_string_new(NULL);
    unsigned count = 0;

    for (enum nmt_jfr_type type = 0; type < NMT_JFR_TYPE_COUNT; type++) {
        const struct pool *pool = &chunk->pools[type];

        if (pool->entries->len) {
            nmt_jfr_put_number(all, type);
            nmt_jfr_put_number(all, g_hash_table_size(pool->keys));
            put_value(all, pool->entries);
            count++;
        }
        g_hash_table_unref(pool->keys);
        free_value(pool->entries);
    }
    /* Its time, duration, distance to an earlier such record, and flags. */
    GString *value = NMT_JFR_VALUE(0, 0, 0, 0, count);
    put_value(value, all);
    return value;
}

void nmt_jfr_chunk_finish(struct nmt_jfr_chunk *chunk, FILE *stream, uint64_t start,
                          uint64_t duration)
{
    struct header header = {.magic = "FLR",
                            .major = htobe16(2),
                            .start = htobe64(start),
                            .duration = htobe64(duration),
                            .ticks_per_second = htobe64(NMT_SECOND),
                            .flags = htobe32(COMPRESSED_INTEGERS | LAST_CHUNK)};
    /* Its time, duration and id. A reader of joined files keeps metadata whose id is unchanged. */
    GString *metadata = NMT_JFR_VALUE(0, 0, start);

    header.pools_offset = htobe64(sizeof(header) + chunk->records->len);
    nmt_jfr_add_event(chunk, NMT_JFR_POOLS, take_pools(chunk));
    header.metadata_offset = htobe64(sizeof(header) + chunk->records->len);
    nmt_jfr_put_metadata(metadata);
    nmt_jfr_add_event(chunk, NMT_JFR_METADATA, metadata);
    header.size = htobe64(sizeof(header) + chunk->records->len);
    fwrite(&header, sizeof(header), 1, stream);
    fwrite(chunk->records->str, 1, chunk->records->len, stream);
    free_value(chunk->records);
    g_free(chunk);
}
