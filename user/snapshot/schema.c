#include "snapshot/schema.h"

#define EMPTY_TABLE_BYTES 64

uint64_t nmt_field_number(const struct nmt_field *field, const void *object)
{
    switch (field->type) {
    case NMT_FIELD_U32:
        return NMT_FIELD_OF(uint32_t, field, object);
    case NMT_FIELD_ENUM:
        return NMT_FIELD_OF(uint8_t, field, object);
    case NMT_FIELD_BOOL:
        return NMT_FIELD_OF(bool, field, object);
    default:
        return NMT_FIELD_OF(uint64_t, field, object);
    }
}

bool nmt_field_set_number(const struct nmt_field *field, void *object, uint64_t number)
{
    if (field->type == NMT_FIELD_U32 && number <= UINT32_MAX)
        NMT_FIELD_OF(uint32_t, field, object) = (uint32_t)number;
    else if (field->type == NMT_FIELD_ENUM && number < g_strv_length((char **)field->words))
        NMT_FIELD_OF(uint8_t, field, object) = (uint8_t)number;
    else if (field->type == NMT_FIELD_BOOL && number <= 1)
        NMT_FIELD_OF(bool, field, object) = number;
    else if (field->type <= NMT_FIELD_DURATION)
        NMT_FIELD_OF(uint64_t, field, object) = number;
    else
        return false;
    return true;
}

const char *nmt_field_text(const struct nmt_field *field, const void *object)
{
    if (field->type == NMT_FIELD_TEXT || field->type == NMT_FIELD_OPTIONAL_TEXT)
        return NMT_FIELD_OF(const char *, field, object);
    return field->type == NMT_FIELD_ENUM ? field->words[nmt_field_number(field, object)] : NULL;
}

static bool is_array(const struct nmt_field *field)
{
    return field->type == NMT_FIELD_TABLE || field->type == NMT_FIELD_TEXTS ||
           field->type == NMT_FIELD_INDICES;
}

static guint element_size(const struct nmt_field *field)
{
    if (field->type == NMT_FIELD_TABLE)
        return (guint)field->schema->size;
    return field->type == NMT_FIELD_TEXTS ? sizeof(const char *) : sizeof(uint32_t);
}

size_t nmt_schema_init(const struct nmt_schema *schema, void *object)
{
    size_t bytes = 0;

    NMT_FOR_FIELDS (field, schema) {
        if (field->type == NMT_FIELD_TEXT) {
            NMT_FIELD_OF(const char *, field, object) = "";
        } else if (field->type == NMT_FIELD_STRUCT) {
            bytes += nmt_schema_init(field->schema, (char *)object + field->offset);
        } else if (is_array(field)) {
            NMT_FIELD_OF(GArray *, field, object) = g_array_new(FALSE, TRUE, element_size(field));
            bytes += EMPTY_TABLE_BYTES;
        }
    }
    return bytes;
}

static bool has_arrays(const struct nmt_schema *schema)
{
    NMT_FOR_FIELDS (field, schema)
        if (is_array(field) || (field->type == NMT_FIELD_STRUCT && has_arrays(field->schema)))
            return true;
    return false;
}

void nmt_schema_clear(const struct nmt_schema *schema, void *object)
{
    NMT_FOR_FIELDS (field, schema) {
        if (field->type == NMT_FIELD_STRUCT)
            nmt_schema_clear(field->schema, (char *)object + field->offset);
        if (!is_array(field))
            continue;

        GArray *table = NMT_FIELD_OF(GArray *, field, object);
        if (field->schema && has_arrays(field->schema))
            for (guint i = 0; i < table->len; i++)
                nmt_schema_clear(field->schema, table->data + i * field->schema->size);
        g_array_unref(table);
    }
}

void *nmt_schema_append(const struct nmt_schema *schema, GArray *table)
{
    g_array_set_size(table, table->len + 1);
    void *row = table->data + (table->len - 1) * schema->size;

    nmt_schema_init(schema, row);
    return row;
}
