/* pprof and folded stacks of a census, in which a group's holder is its stack. */
#pragma once

#include "export/report.h"

/* These write the census through `write` if the weight calls for that, and otherwise the sites. */
void nmt_holder_stacks_report(nmt_report_writer *write, FILE *stream,
                              const struct nmt_snapshot *snapshot,
                              const struct nmt_report_options *options);
void nmt_holder_stacks_diff(nmt_diff_writer *write, FILE *stream, const struct nmt_diff *diff,
                            const struct nmt_report_options *options);
