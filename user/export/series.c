#include "export/series.h"

#include <inttypes.h>
#include <stdbool.h>

#include "base/arithmetic.h"
#include "base/text.h"

struct row {
    char *labels;
    uint64_t rank;
    uint32_t withheld; /* the metrics that merging has made meaningless */
    struct nmt_figures figures;
};

struct nmt_series {
    const struct nmt_metric *metrics;
    GPtrArray *rows;
    GHashTable *by_labels; /* owns the rows and their labels */
};

struct nmt_series *nmt_series_new(const struct nmt_metric *metrics)
{
    struct nmt_series *series = g_new(struct nmt_series, 1);

    *series = (struct nmt_series){metrics, g_ptr_array_new(),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return series;
}

void nmt_series_free(struct nmt_series *series)
{
    g_ptr_array_unref(series->rows);
    g_hash_table_unref(series->by_labels);
    g_free(series);
}

char *nmt_series_label(const char *labels, const char *name, const char *value)
{
    g_autofree char *printable = nmt_text_printable(value);
    GString *escaped = g_string_new(printable);

    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_autofree char *text = g_string_free(escaped, FALSE);
    return g_strdup_printf("%s%s%s=\"%s\"", labels, *labels ? "," : "", name, text);
}

static bool has(uint32_t metrics, unsigned metric)
{
    return metrics >> metric & 1;
}

static struct row *merge(struct nmt_series *series, const char *labels,
                         const struct nmt_figures *figures, bool is_rest)
{
    struct row *row = g_hash_table_lookup(series->by_labels, labels);

    if (!row) {
        row = g_new0(struct row, 1);
        row->labels = g_strdup(labels);
        g_hash_table_insert(series->by_labels, row->labels, row);
        g_ptr_array_add(series->rows, row);
    }
    for (unsigned metric = 0; series->metrics[metric].help; metric++) {
        enum nmt_metric_kind kind = series->metrics[metric].kind;
        bool is_first = !has(row->figures.present, metric);
        uint64_t old = row->figures.values[metric];
        uint64_t value = figures->values[metric];

        if (is_rest ? kind != NMT_METRIC_AMOUNT && kind != NMT_METRIC_FLAG
                    : kind == NMT_METRIC_PEAK && !is_first)
            row->withheld |= UINT32_C(1) << metric;
        if (!has(figures->present, metric))
            continue;
        if (!is_first && kind != NMT_METRIC_SHARED)
            value = kind == NMT_METRIC_FLAG ? old && value : old + value;
        nmt_figures_set(&row->figures, metric, value);
    }
    return row;
}

void nmt_series_add(struct nmt_series *series, const char *labels, uint64_t rank,
                    const struct nmt_figures *figures)
{
    merge(series, labels, figures, false)->rank += rank;
}

void nmt_series_add_rest(struct nmt_series *series, const char *labels,
                         const struct nmt_figures *figures)
{
    merge(series, labels, figures, true);
}

static int compare_ranks(const void *one, const void *other)
{
    return NMT_COMPARE((*(struct row *const *)other)->rank, (*(struct row *const *)one)->rank);
}

void nmt_series_add_highest(struct nmt_series *series, struct nmt_series *source, unsigned most,
                            const char *rest_labels)
{
    g_ptr_array_sort(source->rows, compare_ranks);
    for (guint i = 0; i < source->rows->len; i++) {
        const struct row *row = source->rows->pdata[i];

        merge(series, i < most ? row->labels : rest_labels, &row->figures, i >= most)->withheld |=
            row->withheld;
    }
}

static void write_descriptors(FILE *stream, const char *family, const struct nmt_metric *metric)
{
    /*
     * OpenMetrics types a counter by its name without _total, and Prometheus's older text format,
     * which promtool reads, by its name with it. Only a counter with no TYPE is valid in both.
     */
    if (metric->kind != NMT_METRIC_COUNTER)
        fprintf(stream, "# TYPE %s %s\n", family,
                metric->kind == NMT_METRIC_SUMMARY_COUNT ? "summary" : "gauge");
    if (g_str_has_suffix(family, "_bytes") || g_str_has_suffix(family, "_seconds"))
        fprintf(stream, "# UNIT %s %s\n", family, strrchr(family, '_') + 1);
    fprintf(stream, "# HELP %s %s\n", family, metric->help);
}

static void write_sample(FILE *stream, const char *family, const char *suffix,
                         const struct row *row, unsigned metric)
{
    fprintf(stream, *row->labels ? "%s%s{%s} %" PRIu64 "\n" : "%s%s%s %" PRIu64 "\n", family,
            suffix, row->labels, row->figures.values[metric]);
}

void nmt_series_write(FILE *stream, const struct nmt_series *series, const char *prefix)
{
    for (unsigned index = 0; series->metrics[index].help; index++) {
        const struct nmt_metric *metric = &series->metrics[index];
        if (metric->kind == NMT_METRIC_SUMMARY_SUM)
            continue;

        g_autofree char *family = g_strdup_printf("%s_%s", prefix, metric->name);
        bool is_summary = metric->kind == NMT_METRIC_SUMMARY_COUNT;
        bool described = false;
        for (guint i = 0; i < series->rows->len; i++) {
            const struct row *row = series->rows->pdata[i];

            if (!has(row->figures.present & ~row->withheld, index))
                continue;
            if (!described)
                write_descriptors(stream, family, metric);
            described = true;
            write_sample(stream, family, is_summary ? "_count" : "", row, index);
            if (is_summary)
                write_sample(stream, family, "_sum", row, index + 1);
        }
    }
}
