/*
 * The names that a perf map has given to addresses. A later line takes the addresses of earlier
 * ones. Lines carry no time, so each is dated by the two looks at the file that it came between.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Longer lines name nothing, but still take their addresses. */
#define NMT_PERF_MAX_NAME 4096

/* Written after the first time, and by the second. */
struct nmt_perf_window {
    uint64_t after;
    uint64_t by;
};

struct nmt_perf_entry {
    uint64_t start;
    uint64_t end;
    uint64_t serial; /* the edition that it came with */
    struct nmt_perf_window written;
    bool has_predecessor; /* other code was at some of its addresses */
    char name[];          /* empty for what is left of code that was partly replaced */
};

struct nmt_perf_table {
    GTree *entries;
    uint64_t bytes; /* that they take */
    uint64_t lines;
    uint64_t malformed; /* of those lines */
    uint64_t edition;   /* changes with the entries */
    uint64_t changed_by;
    GString *unfinished; /* the last line, until its end comes */
};

struct nmt_perf_table *nmt_perf_table_new(void);
void nmt_perf_table_free(struct nmt_perf_table *table);

/* Takes the next bytes of the file, which may be cut anywhere. */
void nmt_perf_table_feed(struct nmt_perf_table *table, const char *text, size_t size,
                         struct nmt_perf_window written);

/* The first entry that ends above `address`, or NULL. */
const struct nmt_perf_entry *nmt_perf_table_from(const struct nmt_perf_table *table,
                                                 uint64_t address);

/*
 * The code that ran at `address` at `time`, or NULL if that is not certain. The table must have
 * all that was written by then.
 */
const struct nmt_perf_entry *nmt_perf_table_at(const struct nmt_perf_table *table, uint64_t address,
                                               uint64_t time);
