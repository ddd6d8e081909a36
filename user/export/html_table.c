#include "export/html_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

struct column {
    char *key;
    GString *cells;    /* with a comma between each two */
    size_t first_size; /* of the first cell and its comma; 0 until there is a second */
};

static void clear_column(void *element)
{
    struct column *column = element;

    g_free(column->key);
    g_string_free(column->cells, TRUE);
}

static struct nmt_html_table open_table(struct nmt_html_document *document, GString *target)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(struct column));

    g_array_set_clear_func(columns, clear_column);
    return (struct nmt_html_table){.document = document, .target = target, .columns = columns};
}

static GString *begin_cell(struct nmt_html_table *table, const char *name, const char *type)
{
    if (table->rows == 1) {
        struct column added = {g_strdup_printf("\"%s:%s\"", name, type), g_string_new(NULL), 0};

        g_array_append_val(table->columns, added);
    }
    g_assert(table->cells < table->columns->len);
    struct column *column = &g_array_index(table->columns, struct column, table->cells++);
    if (table->rows > 1)
        g_string_append_c(column->cells, ',');
    if (table->rows == 2)
        column->first_size = column->cells->len;
    return column->cells;
}

struct nmt_html_table nmt_html_open(struct nmt_html_table *parent, const char *column)
{
    return open_table(parent->document, begin_cell(parent, column, "table"));
}

void nmt_html_row(struct nmt_html_table *table)
{
    table->rows++;
    table->cells = 0;
}

static bool is_constant(const struct column *column, size_t rows)
{
    const GString *cells = column->cells;
    size_t period = column->first_size;

    /* The page links the rows of a table to their parent, so no two parents may share them. */
    return cells->str[0] != '{' && cells->len + 1 == rows * period &&
           memcmp(cells->str, cells->str + period, cells->len - period) == 0;
}

static void put(const struct nmt_html_table *table, const char *text, size_t size)
{
    if (table->target)
        g_string_append_len(table->target, text, (gssize)size);
    else
        fwrite(text, 1, size, table->document->stream);
}

static void put_text(const struct nmt_html_table *table, const char *text)
{
    put(table, text, strlen(text));
}

static void put_cells(const struct nmt_html_table *table, const struct column *column)
{
    const struct column *twin = (const struct column *)table->columns->data;
    bool has_one_cell = table->rows == 1 || is_constant(column, table->rows);

    while (!has_one_cell && !g_string_equal(twin->cells, column->cells))
        twin++;
    if (!has_one_cell && twin != column) {
        put_text(table, twin->key);
        return;
    }
    put_text(table, "[");
    put(table, column->cells->str,
        has_one_cell && table->rows > 1 ? column->first_size - 1 : column->cells->len);
    put_text(table, "]");
}

void nmt_html_close(struct nmt_html_table *table)
{
    g_autofree char *start = g_strdup_printf("{\"rows\":%zu,\"columns\":{", table->rows);

    put_text(table, start);
    for (guint i = 0; i < table->columns->len; i++) {
        const struct column *column = &g_array_index(table->columns, struct column, i);

        put_text(table, i ? ",\n" : "");
        put_text(table, column->key);
        put_text(table, ":");
        put_cells(table, column);
    }
    put_text(table, "}}");
    g_array_unref(g_steal_pointer(&table->columns));
}

/* g_string_append_printf would allocate for each of a million cells. */
static void append_number(GString *cell, const char *before, uint64_t number)
{
    char text[32];

    g_string_append_len(cell, text, snprintf(text, sizeof(text), "%s%" PRIu64, before, number));
}

void nmt_html_number(struct nmt_html_table *table, const char *column, uint64_t number)
{
    append_number(begin_cell(table, column, "plain"), "", number);
}

void nmt_html_signed(struct nmt_html_table *table, const char *column, int64_t number)
{
    g_string_append_printf(begin_cell(table, column, "plain"), "%" PRId64, number);
}

void nmt_html_flag(struct nmt_html_table *table, const char *column, bool flag)
{
    g_string_append(begin_cell(table, column, "plain"), flag ? "true" : "false");
}

void nmt_html_address(struct nmt_html_table *table, const char *column, uint64_t address)
{
    g_string_append_printf(begin_cell(table, column, "plain"), "\"0x%" PRIx64 "\"", address);
}

void nmt_html_numbers(struct nmt_html_table *table, const char *column, const uint64_t *numbers,
                      size_t count)
{
    GString *cell = g_string_append(begin_cell(table, column, "plain"), "[");

    for (size_t i = 0; i < count; i++)
        append_number(cell, i ? "," : "", numbers[i]);
    g_string_append_c(cell, ']');
}

void nmt_html_indices(struct nmt_html_table *table, const char *column, const GArray *indices,
                      guint first, guint count)
{
    GString *cell = g_string_append(begin_cell(table, column, "plain"), "[");

    for (guint i = 0; i < count; i++)
        append_number(cell, i ? "," : "", g_array_index(indices, uint32_t, first + i));
    g_string_append_c(cell, ']');
}

void nmt_html_packed(struct nmt_html_table *table, const char *column, const GArray *indices,
                     guint limit)
{
    guint width = limit <= UINT16_MAX ? 2 : 4;
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(indices->len * width);

    for (guint i = 0; i < indices->len; i++) {
        uint32_t index = GUINT32_TO_LE(g_array_index(indices, uint32_t, i));

        g_byte_array_append(bytes, (const uint8_t *)&index, width);
    }
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    g_string_append_printf(begin_cell(table, column, "packed"), "[%u,\"%s\"]", width, text);
}

/* String 0 is null. */
static guint intern(struct nmt_html_document *document, const char *text)
{
    guint index = text ? GPOINTER_TO_UINT(g_hash_table_lookup(document->indices, text)) : 0;

    if (text && !index) {
        char *copy = g_strdup(text);

        g_ptr_array_add(document->strings, copy);
        index = document->strings->len;
        g_hash_table_insert(document->indices, copy, GUINT_TO_POINTER(index));
    }
    return index;
}

void nmt_html_text(struct nmt_html_table *table, const char *column, const char *text)
{
    append_number(begin_cell(table, column, "text"), "", intern(table->document, text));
}

void nmt_html_texts(struct nmt_html_table *table, const char *column, const char *const *texts,
                    size_t count)
{
    GString *cell = g_string_append(begin_cell(table, column, "texts"), "[");

    for (size_t i = 0; i < count; i++)
        append_number(cell, i ? "," : "", intern(table->document, texts[i]));
    g_string_append_c(cell, ']');
}

/*
 * Without a '<', nothing can end the script element or open a comment inside it. One letter beyond
 * ASCII would double the size of all the data in a browser.
 */
static void write_string(FILE *stream, const char *text)
{
    g_autofree char *printable = nmt_text_printable(text);

    fputc('"', stream);
    for (const char *next = printable; *next; next = g_utf8_next_char(next)) {
        gunichar letter = g_utf8_get_char(next);

        if (letter > UINT16_MAX)
            fprintf(stream, "\\u%04x\\u%04x", 0xd7c0 + (letter >> 10), 0xdc00 + (letter & 0x3ff));
        else if (letter > INT8_MAX || strchr("<\"\\", *next))
            fprintf(stream, "\\u%04x", letter);
        else
            fputc(*next, stream);
    }
    fputc('"', stream);
}

struct nmt_html_table nmt_html_begin(struct nmt_html_document *document, FILE *stream)
{
    *document = (struct nmt_html_document){stream, g_hash_table_new(g_str_hash, g_str_equal),
                                           g_ptr_array_new_with_free_func(g_free)};
    fputs("{\"root\":", stream);
    struct nmt_html_table root = open_table(document, NULL);
    nmt_html_row(&root);
    return root;
}

void nmt_html_end(struct nmt_html_table *root)
{
    struct nmt_html_document *document = root->document;

    nmt_html_close(root);
    fputs(",\n\"strings\":[null", document->stream);
    for (guint i = 0; i < document->strings->len; i++) {
        fputc(',', document->stream);
        write_string(document->stream, document->strings->pdata[i]);
    }
    fputs("]}", document->stream);
    g_hash_table_unref(document->indices);
    g_ptr_array_unref(document->strings);
}
