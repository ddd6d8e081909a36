/*
 * The rows of NMT's text layout, which reports and diffs share. Where `old` is not NULL, each
 * figure is followed by its change.
 */
#pragma once

#include "diagnose/own_code.h"
#include "export/report.h"

#define NMT_CATEGORY_INDENT "                            "
#define NMT_SITE_INDENT NMT_CATEGORY_INDENT " "

struct nmt_text {
    FILE *stream;
    uint64_t scale;
    bool lacks_malloc;   /* it was not measured for the process being printed */
    nmt_own_code_t *own; /* that process's, in a report */
};

/* Prints text that the target or a file controls. */
void nmt_text_untrusted(const struct nmt_text *text, const char *string);

void nmt_text_heading(const struct nmt_text *text, const struct nmt_process_info *process);
void nmt_text_warning(const struct nmt_text *text, const char *warning);
void nmt_text_total(const struct nmt_text *text, const struct nmt_usage *now,
                    const struct nmt_usage *old);

/* Whether any of its figures reaches the scale. At scale 1 nothing is hidden. */
bool nmt_text_shows(const struct nmt_text *text, const struct nmt_usage *usage);

/* `threads` is only used in the Thread row. The caller ends the row with an empty line. */
void nmt_text_category(const struct nmt_text *text, const char *name, uint64_t threads,
                       const struct nmt_usage *now, const struct nmt_usage *old);

void nmt_text_stack(const struct nmt_text *text, const struct nmt_process_info *process,
                    const struct nmt_site_info *site, const char *indent);
void nmt_text_site(const struct nmt_text *text, const struct nmt_process_info *process,
                   const struct nmt_site_info *site, const struct nmt_usage *now,
                   const struct nmt_usage *old);

/* "(3 call sites weighting less than 1KB each omitted.)", unless `count` is 0. */
void nmt_text_omitted(const struct nmt_text *text, unsigned count, const char *what);
