/* What `top` shows, and where the user is in it. */
#pragma once

#include <glib.h>

#include "nmtrace/nmtrace.h"

/* Enter leads from each to the next, as far as the stack. */
enum nmt_top_screen {
    NMT_TOP_PROCESSES,
    NMT_TOP_CATEGORIES,
    NMT_TOP_SITES,
    NMT_TOP_STACK,
    NMT_TOP_HEAP,
    NMT_TOP_SCREEN_COUNT
};

enum nmt_top_column {
    NMT_TOP_NAME,
    NMT_TOP_PID,
    NMT_TOP_INFERRED,
    NMT_TOP_RESIDENT,
    NMT_TOP_RESIDENT_CHANGE,
    NMT_TOP_GROWN,
    NMT_TOP_MALLOC,
    NMT_TOP_MALLOC_CHANGE,
    NMT_TOP_BLOCKS,
    NMT_TOP_GROWTH,
    NMT_TOP_PEAK,
    NMT_TOP_COMMITTED,
    NMT_TOP_RESERVED,
    NMT_TOP_LIVE, /* these three are a census's */
    NMT_TOP_LIVE_CHANGE,
    NMT_TOP_LIVE_BLOCKS,
    NMT_TOP_COLUMN_COUNT
};

struct nmt_top_row {
    uint64_t key; /* the same from one refresh to the next, and never 0 */
    char *name;
    const char *category; /* of a category's row; NULL in that of the total */
    bool is_total;        /* stays first, whatever the order and the filter */
    bool is_doubtful;
    bool grows_by_malloc; /* GROWN is malloc bytes, and not touched pages */
    uint32_t present;     /* enum nmtrace_part */
    int64_t figures[NMT_TOP_COLUMN_COUNT];
};

/* Where the user is on one screen. */
struct nmt_top_place {
    enum nmt_top_column sort;
    bool reversed;
    char *filter; /* NULL for none */
    uint64_t key; /* of the chosen row; while 0, the cursor stays on the first */
    guint cursor;
    guint first_shown;
};

struct nmt_top_table {
    struct nmtrace_tracer *tracer;
    enum nmt_top_screen screen;
    struct nmt_top_place places[NMT_TOP_SCREEN_COUNT];
    pid_t pid;      /* of the process that was opened */
    char *category; /* that was opened; NULL for all */
    bool has_baseline;
    uint64_t baseline_at;      /* into the trace */
    GHashTable *earlier_bytes; /* by row name, in the census before the one shown; or NULL */
    GArray *views;             /* struct nmtrace_view: every process, or the one that was opened */
    GArray *rows;              /* struct nmt_top_row */
    struct nmt_top_row site;   /* on the stack's screen; its key is 0 if it is not listed now */
};

static inline struct nmt_top_place *nmt_top_place(struct nmt_top_table *table)
{
    return &table->places[table->screen];
}

static inline const struct nmtrace_view *nmt_top_view(const struct nmt_top_table *table,
                                                      guint index)
{
    return &g_array_index(table->views, struct nmtrace_view, index);
}

static inline const struct nmt_top_row *nmt_top_row(const struct nmt_top_table *table, guint index)
{
    return &g_array_index(table->rows, struct nmt_top_row, index);
}
