#include "export/html_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static struct nmt_html_table open_table(struct nmt_html_document *document)
{
    fputs("{\"rows\":[", document->stream);
    return (struct nmt_html_table){.document = document, .columns = g_string_new(NULL)};
}

static FILE *begin_cell(struct nmt_html_table *table, const char *column, const char *type)
{
    const char *separator = table->cells++ ? "," : "";

    if (table->rows == 1)
        g_string_append_printf(table->columns, "%s\"%s:%s\"", separator, column, type);
    fputs(separator, table->document->stream);
    return table->document->stream;
}

struct nmt_html_table nmt_html_open(struct nmt_html_table *parent, const char *column)
{
    begin_cell(parent, column, "table");
    return open_table(parent->document);
}

void nmt_html_row(struct nmt_html_table *table)
{
    fputs(table->rows++ ? "],\n[" : "[", table->document->stream);
    table->cells = 0;
}

void nmt_html_close(struct nmt_html_table *table)
{
    g_autoptr(GString) columns = g_steal_pointer(&table->columns);

    fprintf(table->document->stream, "%s],\"columns\":[%s]}", table->rows ? "]" : "", columns->str);
}

void nmt_html_number(struct nmt_html_table *table, const char *column, uint64_t number)
{
    fprintf(begin_cell(table, column, "plain"), "%" PRIu64, number);
}

void nmt_html_signed(struct nmt_html_table *table, const char *column, int64_t number)
{
    fprintf(begin_cell(table, column, "plain"), "%" PRId64, number);
}

void nmt_html_flag(struct nmt_html_table *table, const char *column, bool flag)
{
    fputs(flag ? "true" : "false", begin_cell(table, column, "plain"));
}

void nmt_html_address(struct nmt_html_table *table, const char *column, uint64_t address)
{
    fprintf(begin_cell(table, column, "plain"), "\"0x%" PRIx64 "\"", address);
}

void nmt_html_numbers(struct nmt_html_table *table, const char *column, const uint64_t *numbers,
                      size_t count)
{
    FILE *stream = begin_cell(table, column, "plain");

    fputc('[', stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s%" PRIu64, i ? "," : "", numbers[i]);
    fputc(']', stream);
}

void nmt_html_indices(struct nmt_html_table *table, const char *column, const GArray *indices,
                      guint first, guint count)
{
    FILE *stream = begin_cell(table, column, "plain");

    fputc('[', stream);
    for (guint i = 0; i < count; i++)
        fprintf(stream, "%s%u", i ? "," : "", g_array_index(indices, uint32_t, first + i));
    fputc(']', stream);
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
    fprintf(begin_cell(table, column, "packed"), "[%u,\"%s\"]", width, text);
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
    fprintf(begin_cell(table, column, "text"), "%u", intern(table->document, text));
}

void nmt_html_texts(struct nmt_html_table *table, const char *column, const char *const *texts,
                    size_t count)
{
    FILE *stream = begin_cell(table, column, "texts");

    fputc('[', stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s%u", i ? "," : "", intern(table->document, texts[i]));
    fputc(']', stream);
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
    struct nmt_html_table root = open_table(document);
    nmt_html_row(&root);
    return root;
}

void nmt_html_end(struct nmt_html_table *root)
{
    struct nmt_html_document *document = root->document;

    nmt_html_close(root);
    fputs(",\n\"strings\":[null", document->stream);
    for (guint i = 0; i < document->strings->len; i++) {
        fputs(",\n", document->stream);
        write_string(document->stream, document->strings->pdata[i]);
    }
    fputs("]}", document->stream);
    g_hash_table_unref(document->indices);
    g_ptr_array_unref(document->strings);
}
