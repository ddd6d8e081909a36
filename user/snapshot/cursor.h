/*
 * Reading a file's payload, within its bounds and an allowance of memory. After the first fault
 * every number is zero, and every text empty.
 */
#pragma once

#include "snapshot/snapshot.h"

enum nmt_cursor_fault {
    NMT_CURSOR_SOUND,
    NMT_CURSOR_MALFORMED,
    NMT_CURSOR_TOO_LARGE,
    NMT_CURSOR_UNKNOWN_WORD /* an enum has a value that a later release added */
};

struct nmt_cursor {
    const uint8_t *next;
    const uint8_t *end;
    GStringChunk *strings; /* takes the texts that are read */
    uint64_t allowance;
    enum nmt_cursor_fault fault;
};

/* Returns whether all is still sound. */
static inline bool nmt_cursor_require(struct nmt_cursor *cursor, bool condition,
                                      enum nmt_cursor_fault fault)
{
    if (!condition && !cursor->fault)
        cursor->fault = fault;
    return !cursor->fault;
}

/* Takes `bytes` from the allowance. */
bool nmt_cursor_claim(struct nmt_cursor *cursor, uint64_t bytes);

uint64_t nmt_cursor_varint(struct nmt_cursor *cursor);
/* A varint that is no more than the bytes that are left. */
size_t nmt_cursor_length(struct nmt_cursor *cursor);
/* A varint, into a field of any of the types that are numbers. */
void nmt_cursor_number(struct nmt_cursor *cursor, const struct nmt_field *field, void *object);
/* A varint, appended to an array of uint32_t. */
void nmt_cursor_index(struct nmt_cursor *cursor, GArray *indices);
/* That many bytes of UTF-8. */
const char *nmt_cursor_text(struct nmt_cursor *cursor, size_t length);

/* These append what the allowance has room for, or return NULL. */
void *nmt_cursor_new_row(struct nmt_cursor *cursor, const struct nmt_schema *schema, GArray *table);
struct nmt_process_info *nmt_cursor_new_process(struct nmt_cursor *cursor, GPtrArray *processes);
