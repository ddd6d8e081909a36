/* The output formats. They read only snapshots, and leave write errors on the stream. */
#pragma once

#include <stdio.h>

#include "base/units.h"
#include "snapshot/diff.h"
#include "snapshot/views.h"

/* The column that folded stacks, pprof and the flame graph weigh sites by. */
enum nmt_weight {
    NMT_WEIGHT_USUAL, /* live malloc bytes, or resident bytes where those were not measured */
    NMT_WEIGHT_MALLOC,
    NMT_WEIGHT_COUNT,
    NMT_WEIGHT_PEAK,
    NMT_WEIGHT_ALLOCATIONS,
    NMT_WEIGHT_ALLOCATED,
    NMT_WEIGHT_RESERVED,
    NMT_WEIGHT_COMMITTED,
    NMT_WEIGHT_RESIDENT,
    NMT_WEIGHT_AT_PEAK
};

extern const char *const nmt_weight_names[];

/* Never NMT_WEIGHT_USUAL. */
enum nmt_weight nmt_weight_resolve(enum nmt_weight weight, const struct nmt_snapshot *snapshot);
/* The same, for a column that both sides have. */
enum nmt_weight nmt_weight_resolve_diff(enum nmt_weight weight, const struct nmt_diff *diff);
uint64_t nmt_weight_of(enum nmt_weight resolved, const struct nmt_usage *usage);

struct nmt_report_options {
    uint64_t scale;
    bool detail;
    bool leaks;
    uint64_t top;  /* text: the most sites or groups to list; 0 for the usual */
    bool timeline; /* text: intervals and timed events instead of the tables */
    enum nmt_weight weight;
    enum nmt_grouping grouping;
};

typedef void nmt_report_writer(FILE *stream, const struct nmt_snapshot *snapshot,
                               const struct nmt_report_options *options);
typedef void nmt_diff_writer(FILE *stream, const struct nmt_diff *diff,
                             const struct nmt_report_options *options);

struct nmt_format {
    const char *name;
    const char *media_type;
    bool binary;
    nmt_report_writer *write_report;
    nmt_diff_writer *write_diff; /* NULL if the format cannot show one */
};

/* By its name, as people type it. The error lists the names. */
const struct nmt_format *nmt_format_find(const char *name, GError **error);

nmt_report_writer nmt_text_report, nmt_json_report;
nmt_diff_writer nmt_text_diff, nmt_json_diff;
