#include "snapshot/cursor.h"

#define MORE_BYTES 0x80
#define MAX_PROCESSES 100000
#define EMPTY_PROCESS_BYTES 4096 /* roughly, with its arrays and its first strings */

bool nmt_cursor_claim(struct nmt_cursor *cursor, uint64_t bytes)
{
    if (nmt_cursor_require(cursor, bytes <= cursor->allowance, NMT_CURSOR_TOO_LARGE))
        cursor->allowance -= bytes;
    return !cursor->fault;
}

uint64_t nmt_cursor_varint(struct nmt_cursor *cursor)
{
    uint64_t number = 0;

    for (unsigned shift = 0; !cursor->fault && cursor->next < cursor->end && shift < 64;
         shift += 7) {
        uint8_t byte = *cursor->next++;

        number |= (uint64_t)(byte & ~MORE_BYTES) << shift;
        if (!(byte & MORE_BYTES))
            return number;
    }
    nmt_cursor_require(cursor, false, NMT_CURSOR_MALFORMED);
    return 0;
}

static bool has_left(struct nmt_cursor *cursor, uint64_t bytes)
{
    return nmt_cursor_require(cursor, bytes <= (size_t)(cursor->end - cursor->next),
                              NMT_CURSOR_MALFORMED);
}

size_t nmt_cursor_length(struct nmt_cursor *cursor)
{
    uint64_t length = nmt_cursor_varint(cursor);

    return has_left(cursor, length) ? length : 0;
}

void nmt_cursor_number(struct nmt_cursor *cursor, const struct nmt_field *field, void *object)
{
    uint64_t number = nmt_cursor_varint(cursor);

    if (field->type == NMT_FIELD_I64)
        number = number >> 1 ^ (number & 1 ? UINT64_MAX : 0);
    nmt_cursor_require(cursor, nmt_field_set_number(field, object, number),
                       field->words ? NMT_CURSOR_UNKNOWN_WORD : NMT_CURSOR_MALFORMED);
}

void nmt_cursor_index(struct nmt_cursor *cursor, GArray *indices)
{
    uint64_t index = nmt_cursor_varint(cursor);

    if (nmt_cursor_require(cursor, index <= UINT32_MAX, NMT_CURSOR_MALFORMED) &&
        nmt_cursor_claim(cursor, sizeof(uint32_t)))
        g_array_append_vals(indices, &(uint32_t){(uint32_t)index}, 1);
}

const char *nmt_cursor_text(struct nmt_cursor *cursor, size_t length)
{
    const char *text = (const char *)cursor->next;

    if (!has_left(cursor, length) ||
        !nmt_cursor_require(cursor, g_utf8_validate_len(text, length, NULL),
                            NMT_CURSOR_MALFORMED) ||
        !nmt_cursor_claim(cursor, length + 1))
        return "";
    cursor->next += length;
    return g_string_chunk_insert_len(cursor->strings, text, (gssize)length);
}

void *nmt_cursor_new_row(struct nmt_cursor *cursor, const struct nmt_schema *schema, GArray *table)
{
    if (!nmt_cursor_claim(cursor, schema->size))
        return NULL;
    g_array_set_size(table, table->len + 1);
    void *row = table->data + (table->len - 1) * schema->size;

    return nmt_cursor_claim(cursor, nmt_schema_init(schema, row)) ? row : NULL;
}

struct nmt_process_info *nmt_cursor_new_process(struct nmt_cursor *cursor, GPtrArray *processes)
{
    if (!nmt_cursor_require(cursor, processes->len < MAX_PROCESSES, NMT_CURSOR_MALFORMED) ||
        !nmt_cursor_claim(cursor, EMPTY_PROCESS_BYTES))
        return NULL;
    g_ptr_array_add(processes, nmt_process_info_new());
    return processes->pdata[processes->len - 1];
}
