#include "export/html.h"

void nmt_html_report(FILE *stream, const struct nmt_snapshot *snapshot,
                     const struct nmt_report_options *options)
{
    fputs("<!DOCTYPE html><meta charset=utf-8><title>nmtrace</title><plaintext>", stream);
    nmt_text_report(stream, snapshot, options);
}

void nmt_html_diff(FILE *stream, const struct nmt_diff *diff,
                   const struct nmt_report_options *options)
{
    fputs("<!DOCTYPE html><meta charset=utf-8><title>nmtrace</title><plaintext>", stream);
    nmt_text_diff(stream, diff, options);
}
