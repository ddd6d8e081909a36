/*
 * The snapshot's structs, described as data: fields.c lists every field once, and making, storing
 * and reading all go by those lists. A field keeps its tag for ever, and no tag is used again.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum nmt_field_type {
    NMT_FIELD_U64,
    NMT_FIELD_I64,
    NMT_FIELD_DURATION,
    NMT_FIELD_U32,
    NMT_FIELD_ENUM,
    NMT_FIELD_BOOL,
    NMT_FIELD_TEXT,
    NMT_FIELD_OPTIONAL_TEXT,
    NMT_FIELD_STRUCT,
    NMT_FIELD_TABLE, /* of structs */
    NMT_FIELD_TEXTS,
    NMT_FIELD_INDICES,
    NMT_FIELD_PROCESSES
};

/* The C type of each. A struct's is that of its schema. */
#define NMT_TYPE_U64 uint64_t
#define NMT_TYPE_I64 int64_t
#define NMT_TYPE_DURATION uint64_t
#define NMT_TYPE_U32 uint32_t
#define NMT_TYPE_ENUM uint8_t
#define NMT_TYPE_BOOL bool
#define NMT_TYPE_TEXT const char *
#define NMT_TYPE_OPTIONAL_TEXT const char *
#define NMT_TYPE_TABLE GArray *
#define NMT_TYPE_TEXTS GArray *
#define NMT_TYPE_INDICES GArray *
#define NMT_TYPE_PROCESSES GPtrArray *

struct nmt_field {
    uint32_t tag;
    enum nmt_field_type type;
    const char *name;
    size_t offset;
    const struct nmt_schema *schema; /* of a struct, or of a table's rows */
    const char *const *words;        /* of an enum */

    /* For sites: its name in JSON, the page and the API, or NULL. A dot puts it in a group. */
    const char *shown_as;
    bool (*applies)(const void *site); /* NULL if it means something for every site */
    bool is_identity;                  /* so a diff shows it too */
};

struct nmt_schema {
    const char *name;
    size_t size;
    const struct nmt_field *fields; /* in the order of their tags */
    size_t count;
    size_t version_1_count; /* the first fields, which format 1 stored without tags */
};

extern const struct nmt_schema nmt_snapshot_schema, nmt_process_schema, nmt_section_schema,
    nmt_table_schema, nmt_site_schema, nmt_group_schema;

#define NMT_FOR_FIELDS(field, schema)                                                              \
    for (const struct nmt_field *(field) = (schema)->fields;                                       \
         (field) < (schema)->fields + (schema)->count; (field)++)

#define NMT_FIELD_OF(type, field, object) (*(type *)((const char *)(object) + (field)->offset))

static inline bool nmt_field_is_number(const struct nmt_field *field)
{
    return field->type <= NMT_FIELD_BOOL;
}

static inline bool nmt_field_applies(const struct nmt_field *field, const void *object)
{
    return !field->applies || field->applies(object);
}

/* A signed number is given as its bits. */
uint64_t nmt_field_number(const struct nmt_field *field, const void *object);
/* Returns false, and stores nothing, if the field cannot have that value. */
bool nmt_field_set_number(const struct nmt_field *field, void *object, uint64_t number);

/* Of a text or an enum; NULL for any other field. */
const char *nmt_field_text(const struct nmt_field *field, const void *object);

/* Gives a zeroed object its empty texts and tables. Returns about how much memory those took. */
size_t nmt_schema_init(const struct nmt_schema *schema, void *object);
void nmt_schema_clear(const struct nmt_schema *schema, void *object);

/* A new row, as nmt_schema_init leaves it. It moves when the table grows. */
void *nmt_schema_append(const struct nmt_schema *schema, GArray *table);
