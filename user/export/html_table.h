/*
 * How the page's data is written; page/data.js reads it. A table is a JSON object with its number
 * of "rows", and its "columns" by "name:type". A column is a list of cells; or of one cell, if all
 * rows have that; or the key of an earlier column with the same cells. Text cells are indices into
 * one list of strings.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct nmt_html_document {
    FILE *stream;
    GHashTable *indices; /* of `strings`, plus one */
    GPtrArray *strings;
};

/* Every row must have the same cells in the same order. */
struct nmt_html_table {
    struct nmt_html_document *document;
    GString *target; /* the cell of the parent that gets it; NULL for the root */
    GArray *columns;
    size_t rows;
    size_t cells; /* in the open row */
};

/* A document holds one table, which is returned with its only row open. */
struct nmt_html_table nmt_html_begin(struct nmt_html_document *document, FILE *stream);
void nmt_html_end(struct nmt_html_table *root);

/* A table as the next cell of `parent`. Close it before the cell after that. */
struct nmt_html_table nmt_html_open(struct nmt_html_table *parent, const char *column);
void nmt_html_close(struct nmt_html_table *table);
void nmt_html_row(struct nmt_html_table *table);

void nmt_html_number(struct nmt_html_table *table, const char *column, uint64_t number);
void nmt_html_signed(struct nmt_html_table *table, const char *column, int64_t number);
void nmt_html_flag(struct nmt_html_table *table, const char *column, bool flag);
/* As a hex string, since JavaScript's numbers have 53 bits. */
void nmt_html_address(struct nmt_html_table *table, const char *column, uint64_t address);
void nmt_html_numbers(struct nmt_html_table *table, const char *column, const uint64_t *numbers,
                      size_t count);
void nmt_html_indices(struct nmt_html_table *table, const char *column, const GArray *indices,
                      guint first, guint count);
/* For millions of uint32_t, all below `limit`: as base64, which a browser need not parse. */
void nmt_html_packed(struct nmt_html_table *table, const char *column, const GArray *indices,
                     guint limit);

/* Any bytes, or NULL. The page gets them as nmt_text_printable shows them. */
void nmt_html_text(struct nmt_html_table *table, const char *column, const char *text);
void nmt_html_texts(struct nmt_html_table *table, const char *column, const char *const *texts,
                    size_t count);
