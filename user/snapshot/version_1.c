#include "snapshot/version_1.h"

/* Version 1 had members for HotSpot after these fields of a process. They become its section. */
#define FIELDS_BEFORE_JVM 14
#define FIELDS_BEFORE_JVM_TABLES 25

static void read_fields(struct nmt_cursor *cursor, const struct nmt_schema *schema, void *object,
                        size_t first, size_t end);

static const char *read_optional_text(struct nmt_cursor *cursor)
{
    uint64_t size = nmt_cursor_varint(cursor);

    return size ? nmt_cursor_text(cursor, size - 1) : NULL;
}

static const char *read_text(struct nmt_cursor *cursor)
{
    const char *text = read_optional_text(cursor);

    return nmt_cursor_require(cursor, text, NMT_CURSOR_MALFORMED) ? text : "";
}

/* A count that cannot fit is refused at once, before its rows use up the allowance. */
static size_t read_count(struct nmt_cursor *cursor, GArray *array)
{
    size_t count = nmt_cursor_length(cursor);

    nmt_cursor_require(cursor, count * g_array_get_element_size(array) <= cursor->allowance,
                       NMT_CURSOR_TOO_LARGE);
    return count;
}

static void read_table(struct nmt_cursor *cursor, const struct nmt_schema *schema, GArray *table)
{
    void *row;

    for (size_t left = read_count(cursor, table);
         left && (row = nmt_cursor_new_row(cursor, schema, table)); left--)
        read_fields(cursor, schema, row, 0, schema->version_1_count);
}

static void read_list(struct nmt_cursor *cursor, enum nmt_field_type type, GArray *list)
{
    for (size_t left = read_count(cursor, list); left && !cursor->fault; left--) {
        if (type == NMT_FIELD_INDICES)
            nmt_cursor_index(cursor, list);
        else if (nmt_cursor_claim(cursor, sizeof(char *)))
            g_array_append_vals(list, &(const char *){read_text(cursor)}, 1);
    }
}

static void read_process(struct nmt_cursor *cursor, struct nmt_process_info *process)
{
    const struct nmt_schema *schema = &nmt_process_schema;

    cursor->strings = process->strings;
    read_fields(cursor, schema, process, 0, FIELDS_BEFORE_JVM);
    process->heap.allocator = "glibc";
    const char *version = read_optional_text(cursor);
    struct nmt_group_info undecided = {"", {.resident = nmt_cursor_varint(cursor)}};
    process->repeated = nmt_cursor_varint(cursor);
    read_fields(cursor, schema, process, FIELDS_BEFORE_JVM, FIELDS_BEFORE_JVM_TABLES);

    if (version) {
        struct nmt_section_info *section = nmt_process_add_section(process, "hotspot", version);

        read_table(cursor, &nmt_group_schema, nmt_section_add_table(section, "arenas"));
        read_table(cursor, &nmt_group_schema, nmt_section_add_table(section, "outside_nmt"));
        g_array_append_val(nmt_section_add_table(section, "undecided"), undecided);
    } else {
        nmt_cursor_require(cursor, !nmt_cursor_varint(cursor), NMT_CURSOR_MALFORMED);
        nmt_cursor_require(cursor, !nmt_cursor_varint(cursor), NMT_CURSOR_MALFORMED);
    }
    read_fields(cursor, schema, process, FIELDS_BEFORE_JVM_TABLES, schema->version_1_count);
}

static void read_processes(struct nmt_cursor *cursor, GPtrArray *processes)
{
    struct nmt_process_info *process;

    for (size_t left = nmt_cursor_length(cursor);
         left && (process = nmt_cursor_new_process(cursor, processes)); left--)
        read_process(cursor, process);
}

static void read_fields(struct nmt_cursor *cursor, const struct nmt_schema *schema, void *object,
                        size_t first, size_t end)
{
    for (const struct nmt_field *field = schema->fields + first; field < schema->fields + end;
         field++) {
        if (nmt_field_is_number(field))
            nmt_cursor_number(cursor, field, object);
        else if (field->type == NMT_FIELD_TEXT)
            NMT_FIELD_OF(const char *, field, object) = read_text(cursor);
        else if (field->type == NMT_FIELD_OPTIONAL_TEXT)
            NMT_FIELD_OF(const char *, field, object) = read_optional_text(cursor);
        else if (field->type == NMT_FIELD_STRUCT)
            read_fields(cursor, field->schema, (char *)object + field->offset, 0,
                        field->schema->version_1_count);
        else if (field->type == NMT_FIELD_TABLE)
            read_table(cursor, field->schema, NMT_FIELD_OF(GArray *, field, object));
        else if (field->type == NMT_FIELD_PROCESSES)
            read_processes(cursor, NMT_FIELD_OF(GPtrArray *, field, object));
        else
            read_list(cursor, field->type, NMT_FIELD_OF(GArray *, field, object));
    }
}

uint32_t nmt_version_1_figures(enum nmt_level level)
{
    static const uint32_t figures[NMT_LEVEL_COUNT] = {
        [NMT_LEVEL_DETAIL] = NMT_FIGURE_HISTORY | NMT_FIGURE_BLOCKS | NMT_FIGURE_SITES,
        [NMT_LEVEL_SUMMARY] = NMT_FIGURE_HISTORY | NMT_FIGURE_BLOCKS,
        [NMT_LEVEL_PAGES] = NMT_FIGURE_HISTORY | NMT_FIGURE_SITES | NMT_FIGURE_TOUCHES};

    return figures[level];
}

void nmt_version_1_read(struct nmt_cursor *cursor, struct nmt_snapshot *snapshot)
{
    uint64_t level = nmt_cursor_varint(cursor);

    if (!nmt_cursor_require(cursor, level <= NMT_LEVEL_INSPECT, NMT_CURSOR_MALFORMED))
        return;
    snapshot->level = (uint8_t)level;
    snapshot->figures = nmt_version_1_figures(snapshot->level);
    cursor->strings = snapshot->strings;
    read_fields(cursor, &nmt_snapshot_schema, snapshot, 0, nmt_snapshot_schema.version_1_count);
    if (cursor->fault == NMT_CURSOR_UNKNOWN_WORD)
        cursor->fault = NMT_CURSOR_MALFORMED;
}
