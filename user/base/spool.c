#include "base/spool.h"

#include <string.h>

#include "base/arithmetic.h"

#define CHUNK_BYTES NMT_MIB
#define MAX_CHUNKS 1024

static size_t room_for(size_t size)
{
    return sizeof(size_t) + (size + sizeof(size_t) - 1) / sizeof(size_t) * sizeof(size_t);
}

bool nmt_spool_add(struct nmt_spool *spool, const void *record, size_t size)
{
    GByteArray *chunk = g_queue_peek_tail(&spool->chunks);

    if (!chunk || chunk->len + room_for(size) > CHUNK_BYTES) {
        chunk = g_byte_array_sized_new(chunk ? CHUNK_BYTES : 0);
        g_queue_push_tail(&spool->chunks, chunk);
    }
    size_t offset = chunk->len;
    g_byte_array_set_size(chunk, (guint)(offset + room_for(size)));
    memcpy(chunk->data + offset, &size, sizeof(size));
    memcpy(chunk->data + offset + sizeof(size), record, size);
    return spool->chunks.length < MAX_CHUNKS;
}

void *nmt_spool_newest(struct nmt_spool *spool, size_t size)
{
    GByteArray *chunk = g_queue_peek_tail(&spool->chunks);

    return chunk->data + chunk->len - room_for(size) + sizeof(size);
}

void *nmt_spool_peek(struct nmt_spool *spool, size_t *size)
{
    GByteArray *chunk = g_queue_peek_head(&spool->chunks);

    if (chunk && spool->offset == chunk->len) {
        g_byte_array_unref(g_queue_pop_head(&spool->chunks));
        spool->offset = 0;
        chunk = g_queue_peek_head(&spool->chunks);
    }
    if (!chunk)
        return NULL;
    uint8_t *next = chunk->data + spool->offset;
    memcpy(size, next, sizeof(*size));
    return next + sizeof(*size);
}

void *nmt_spool_next(struct nmt_spool *spool, size_t *size)
{
    void *record = nmt_spool_peek(spool, size);

    if (record)
        spool->offset += room_for(*size);
    return record;
}

void nmt_spool_clear(struct nmt_spool *spool)
{
    g_queue_clear_full(&spool->chunks, (GDestroyNotify)g_byte_array_unref);
    spool->offset = 0;
}
