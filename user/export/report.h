/* The output formats. They read only snapshots, and leave write errors on the stream. */
#pragma once

#include <stdio.h>

#include "base/units.h"
#include "snapshot/diff.h"
#include "snapshot/views.h"

struct nmt_report_options {
    uint64_t scale;
    bool detail;
    bool leaks;
    enum nmt_grouping grouping;
};

void nmt_text_report(FILE *stream, const struct nmt_snapshot *snapshot,
                     const struct nmt_report_options *options);
void nmt_text_diff(FILE *stream, const struct nmt_diff *diff,
                   const struct nmt_report_options *options);

void nmt_json_report(FILE *stream, const struct nmt_snapshot *snapshot,
                     const struct nmt_report_options *options);
void nmt_json_diff(FILE *stream, const struct nmt_diff *diff,
                   const struct nmt_report_options *options);
