#include "snapshot/tagged.h"

#include <string.h>

#include "snapshot/version_1.h"

#define MORE_BYTES 0x80
#define MAX_VARINT_BYTES 10
#define WIRE_BITS 3
#define MAX_LEVEL_NAME 32

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED_64 = 1,
    WIRE_LENGTH = 2,
    WIRE_FIXED_32 = 5
};

static void write_varint(GString *output, uint64_t number)
{
    for (; number >= MORE_BYTES; number >>= 7)
        g_string_append_c(output, (char)(number | MORE_BYTES));
    g_string_append_c(output, (char)number);
}

static void write_key(GString *output, const struct nmt_field *field, enum wire_type wire)
{
    write_varint(output, field->tag << WIRE_BITS | wire);
}

/* Returns where the contents start, after one byte for their length. */
static size_t begin_contents(GString *output, const struct nmt_field *field)
{
    write_key(output, field, WIRE_LENGTH);
    g_string_append_c(output, 0);
    return output->len;
}

static void end_contents(GString *output, size_t start)
{
    size_t length = output->len - start;
    char varint[MAX_VARINT_BYTES];

    write_varint(output, length);
    size_t bytes = output->len - start - length;
    memcpy(varint, output->str + start + length, bytes);
    g_string_truncate(output, start + length);
    output->str[start - 1] = varint[0];
    g_string_insert_len(output, (gssize)start, varint + 1, (gssize)bytes - 1);
}

static void write_text(GString *output, const struct nmt_field *field, const char *text)
{
    write_key(output, field, WIRE_LENGTH);
    write_varint(output, strlen(text));
    g_string_append(output, text);
}

static void write_number(GString *output, const struct nmt_field *field, uint64_t number)
{
    if (!number)
        return;
    write_key(output, field, WIRE_VARINT);
    write_varint(output, field->type == NMT_FIELD_I64 ? number << 1 ^ -(number >> 63) : number);
}

static void write_fields(GString *output, const struct nmt_schema *schema, const void *object);

static void write_message(GString *output, const struct nmt_field *field, const void *object)
{
    size_t start = begin_contents(output, field);

    write_fields(output, field->schema, object);
    end_contents(output, start);
}

static void write_array(GString *output, const struct nmt_field *field, const GArray *array)
{
    size_t start = field->type == NMT_FIELD_INDICES ? begin_contents(output, field) : 0;

    for (guint i = 0; i < array->len; i++) {
        if (field->type == NMT_FIELD_INDICES)
            write_varint(output, g_array_index(array, uint32_t, i));
        else if (field->type == NMT_FIELD_TEXTS)
            write_text(output, field, g_array_index(array, const char *, i));
        else
            write_message(output, field, array->data + i * field->schema->size);
    }
    if (start)
        end_contents(output, start);
}

static void write_fields(GString *output, const struct nmt_schema *schema, const void *object)
{
    NMT_FOR_FIELDS (field, schema) {
        if (nmt_field_is_number(field)) {
            write_number(output, field, nmt_field_number(field, object));
        } else if (field->type == NMT_FIELD_TEXT || field->type == NMT_FIELD_OPTIONAL_TEXT) {
            if (nmt_field_text(field, object))
                write_text(output, field, nmt_field_text(field, object));
        } else if (field->type == NMT_FIELD_STRUCT) {
            write_message(output, field, (const char *)object + field->offset);
        } else if (field->type == NMT_FIELD_PROCESSES) {
            const GPtrArray *processes = NMT_FIELD_OF(GPtrArray *, field, object);

            for (guint i = 0; i < processes->len; i++)
                write_message(output, field, processes->pdata[i]);
        } else {
            write_array(output, field, NMT_FIELD_OF(GArray *, field, object));
        }
    }
}

GString *nmt_tagged_write(const struct nmt_snapshot *snapshot)
{
    struct nmt_snapshot named = *snapshot;
    GString *output = g_string_new(NULL);

    named.level_name = nmt_snapshot_level_name(snapshot);
    write_fields(output, &nmt_snapshot_schema, &named);
    return output;
}

static const struct nmt_field *find_field(const struct nmt_schema *schema, uint64_t tag)
{
    /* Unless a field has been retired, its tag gives its place. */
    for (size_t i = MIN(tag, schema->count); i-- > 0 && schema->fields[i].tag >= tag;)
        if (schema->fields[i].tag == tag)
            return &schema->fields[i];
    return NULL;
}

static void skip_value(struct nmt_cursor *cursor, enum wire_type wire)
{
    size_t bytes = wire == WIRE_FIXED_64 ? sizeof(uint64_t) : sizeof(uint32_t);

    if (wire == WIRE_VARINT) {
        nmt_cursor_varint(cursor);
        return;
    }
    if (wire == WIRE_LENGTH)
        bytes = nmt_cursor_length(cursor);
    else if (wire != WIRE_FIXED_64 && wire != WIRE_FIXED_32)
        bytes = SIZE_MAX;
    if (nmt_cursor_require(cursor, bytes <= (size_t)(cursor->end - cursor->next),
                           NMT_CURSOR_MALFORMED))
        cursor->next += bytes;
}

static void read_fields(struct nmt_cursor *cursor, const struct nmt_schema *schema, void *object);

static void read_process(struct nmt_cursor *cursor, GPtrArray *processes)
{
    struct nmt_process_info *process = nmt_cursor_new_process(cursor, processes);
    GStringChunk *outer_strings = cursor->strings;

    if (!process)
        return;
    cursor->strings = process->strings;
    read_fields(cursor, &nmt_process_schema, process);
    cursor->strings = outer_strings;
}

/* They fill the cursor. */
static void read_contents(struct nmt_cursor *cursor, const struct nmt_field *field, void *object)
{
    size_t length = (size_t)(cursor->end - cursor->next);
    void *member = (char *)object + field->offset;

    switch (field->type) {
    case NMT_FIELD_STRUCT:
        read_fields(cursor, field->schema, member);
        break;
    case NMT_FIELD_TABLE:
        read_fields(cursor, field->schema,
                    nmt_cursor_new_row(cursor, field->schema, *(GArray **)member));
        break;
    case NMT_FIELD_TEXTS:
        if (nmt_cursor_claim(cursor, sizeof(char *)))
            g_array_append_vals(*(GArray **)member,
                                &(const char *){nmt_cursor_text(cursor, length)}, 1);
        break;
    case NMT_FIELD_INDICES:
        while (!cursor->fault && cursor->next < cursor->end)
            nmt_cursor_index(cursor, *(GArray **)member);
        break;
    case NMT_FIELD_PROCESSES:
        read_process(cursor, *(GPtrArray **)member);
        break;
    default:
        *(const char **)member = nmt_cursor_text(cursor, length);
    }
}

/* No schema holds itself, so a file cannot make this recurse deeply. */
static void read_fields(struct nmt_cursor *cursor, const struct nmt_schema *schema, void *object)
{
    const uint8_t *end = cursor->end;

    while (!cursor->fault && cursor->next < end) {
        uint64_t key = nmt_cursor_varint(cursor);
        enum wire_type wire = key & ((1 << WIRE_BITS) - 1);
        const struct nmt_field *field = find_field(schema, key >> WIRE_BITS);

        if (!field && key >> WIRE_BITS) {
            skip_value(cursor, wire);
        } else if (field && wire == WIRE_VARINT && nmt_field_is_number(field)) {
            nmt_cursor_number(cursor, field, object);
        } else if (field && wire == WIRE_VARINT && field->type == NMT_FIELD_INDICES) {
            nmt_cursor_index(cursor, NMT_FIELD_OF(GArray *, field, object));
        } else if (field && wire == WIRE_LENGTH && !nmt_field_is_number(field)) {
            size_t length = nmt_cursor_length(cursor);

            cursor->end = cursor->next + length;
            read_contents(cursor, field, object);
            cursor->end = end;
        } else {
            nmt_cursor_require(cursor, false, NMT_CURSOR_MALFORMED);
        }
    }
}

static bool is_level_name(const char *name)
{
    size_t length = name ? strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_") : 0;

    return length && length <= MAX_LEVEL_NAME && !name[length];
}

/* The C API has only numbers for levels, so a later release's gets that of the most similar. */
static void find_level(struct nmt_snapshot *snapshot)
{
    snapshot->level = NMT_LEVEL_INSPECT;
    for (enum nmt_level level = NMT_LEVEL_INSPECT; level-- > 0;)
        if (!(nmt_version_1_figures(level) & ~snapshot->figures))
            snapshot->level = level;
    for (enum nmt_level level = 0; level < NMT_LEVEL_COUNT; level++) {
        if (g_strcmp0(snapshot->level_name, nmt_level_names[level]) == 0) {
            snapshot->level = level;
            snapshot->level_name = NULL;
        }
    }
}

void nmt_tagged_read(struct nmt_cursor *cursor, struct nmt_snapshot *snapshot)
{
    cursor->strings = snapshot->strings;
    read_fields(cursor, &nmt_snapshot_schema, snapshot);
    if (nmt_cursor_require(cursor, is_level_name(snapshot->level_name), NMT_CURSOR_MALFORMED))
        find_level(snapshot);
}
