/* A queue in memory of ring records that have to wait. Zeroed, it is empty. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct nmt_spool {
    GQueue chunks; /* GByteArray: records, each after its size and padded to 8 bytes */
    size_t offset; /* of the next record, in the first chunk */
};

/* Always takes the record. Returns false once it holds 1 GiB, and should be given no more. */
bool nmt_spool_add(struct nmt_spool *spool, const void *record, size_t size);

/* The oldest record, or NULL. It holds until the next call of any of these. */
void *nmt_spool_peek(struct nmt_spool *spool, size_t *size);
/* The same, and takes it off the queue. */
void *nmt_spool_next(struct nmt_spool *spool, size_t *size);

/* The record that was added last, which has that size. It holds until the next is added. */
void *nmt_spool_newest(struct nmt_spool *spool, size_t size);

void nmt_spool_clear(struct nmt_spool *spool);
