/* Prints docs/snapshot.proto, from the lists of user/snapshot/fields.c. */
#include <stdio.h>

#include "snapshot/schema.h"

static void print_field(const struct nmt_field *field)
{
    static const char *const types[] = {
        [NMT_FIELD_U64] = "uint64",      [NMT_FIELD_I64] = "sint64",
        [NMT_FIELD_DURATION] = "uint64", [NMT_FIELD_U32] = "uint32",
        [NMT_FIELD_ENUM] = "uint32",     [NMT_FIELD_BOOL] = "bool",
        [NMT_FIELD_TEXT] = "string",     [NMT_FIELD_OPTIONAL_TEXT] = "string",
        [NMT_FIELD_TEXTS] = "string",    [NMT_FIELD_INDICES] = "uint32"};

    printf("  %s %s %s = %u%s;", field->type >= NMT_FIELD_TABLE ? "repeated" : "optional",
           field->schema ? field->schema->name : types[field->type], field->name, field->tag,
           field->type == NMT_FIELD_INDICES ? " [packed = true]" : "");
    for (size_t i = 0; field->words && field->words[i]; i++)
        printf("%s %zu %s", i ? "," : " //", i, field->words[i]);
    puts(field->type == NMT_FIELD_DURATION ? " // nanoseconds" : "");
}

static void print_message(const struct nmt_schema *schema, GHashTable *printed)
{
    if (!schema || !g_hash_table_add(printed, (void *)schema))
        return;
    printf("\nmessage %s {\n", schema->name);
    NMT_FOR_FIELDS (field, schema)
        print_field(field);
    puts("}");
    NMT_FOR_FIELDS (field, schema)
        print_message(field->schema, printed);
}

int main(void)
{
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);

    puts("// The payload of a snapshot: see formats.md. `make proto` writes this file.\n"
         "syntax = \"proto2\";\npackage nmtrace;");
    print_message(&nmt_snapshot_schema, printed);
    return 0;
}
