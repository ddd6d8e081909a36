/* Labelled rows of figures, kept distinct and few, and their OpenMetrics text. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <stdio.h>

#define NMT_SERIES_MAX_METRICS 32

/* This decides a metric's type, and what becomes of it when rows are merged. */
enum nmt_metric_kind {
    NMT_METRIC_AMOUNT, /* adds up */
    NMT_METRIC_FLAG,   /* 1 if it is in every row */
    NMT_METRIC_PEAK,   /* does not add up, so a merged row has none */
    NMT_METRIC_SHARED, /* the same for all rows with equal labels, and none for the rest */
    /* The rest has no counters: they would fall whenever a row left it. */
    NMT_METRIC_COUNTER,
    NMT_METRIC_SUMMARY_COUNT,
    NMT_METRIC_SUMMARY_SUM /* follows its count in the table, and has no name of its own */
};

struct nmt_metric {
    const char *name; /* ends with its unit, if it has one */
    enum nmt_metric_kind kind;
    const char *help;
};

struct nmt_figures {
    uint32_t present; /* a bit for each metric */
    uint64_t values[NMT_SERIES_MAX_METRICS];
};

static inline void nmt_figures_set(struct nmt_figures *figures, unsigned metric, uint64_t value)
{
    figures->present |= UINT32_C(1) << metric;
    figures->values[metric] = value;
}

struct nmt_series;

/* `metrics` ends with an empty one, and must outlive the result. */
struct nmt_series *nmt_series_new(const struct nmt_metric *metrics);
void nmt_series_free(struct nmt_series *series);
typedef struct nmt_series nmt_series_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmt_series_t, nmt_series_free)

/* A new string: `labels`, which may be empty, and then name="value". */
char *nmt_series_label(const char *labels, const char *name, const char *value);

/* Merges the figures into the row with these labels. Ranks add up. */
void nmt_series_add(struct nmt_series *series, const char *labels, uint64_t rank,
                    const struct nmt_figures *figures);

/* The same for a row that stands for whatever had no room. */
void nmt_series_add_rest(struct nmt_series *series, const char *labels,
                         const struct nmt_figures *figures);

/* Adds the `most` highest rows of `source`, and the others as one with `rest_labels`. */
void nmt_series_add_highest(struct nmt_series *series, struct nmt_series *source, unsigned most,
                            const char *rest_labels);

/* One family, PREFIX_NAME, for each metric that any row has. */
void nmt_series_write(FILE *stream, const struct nmt_series *series, const char *prefix);
