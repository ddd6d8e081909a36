/* The cells and tables that the page of a report shares with that of a diff. */
#pragma once

#include "diagnose/own_code.h"
#include "export/html_table.h"
#include "export/report.h"

/* One snapshot, or the old and the new; and how the options say that the page opens. */
void nmt_html_heading(struct nmt_html_table *root, const struct nmt_snapshot *const *snapshots,
                      size_t count, const struct nmt_report_options *options);
void nmt_html_identity(struct nmt_html_table *row, const struct nmt_process_info *process);

void nmt_html_usage(struct nmt_html_table *row, const struct nmt_usage *usage);
/* Of struct nmt_group_info. */
void nmt_html_groups(struct nmt_html_table *row, const char *column, const GArray *groups);
void nmt_html_strings(struct nmt_html_table *row, const char *column, const GArray *strings);
/* Frees `owned`, which is NULL-terminated. */
void nmt_html_sentences(struct nmt_html_table *row, const char *column, char **owned);
/* Frees `owned`, which may be NULL. */
void nmt_html_sentence(struct nmt_html_table *row, const char *column, char *owned);

/* Its frames, and the indices of those that its stacks are made of. `process` may be NULL. */
void nmt_html_frames(struct nmt_html_table *row, const char *column, const char *stacks_column,
                     const struct nmt_process_info *process);
void nmt_html_stack(struct nmt_html_table *row, const struct nmt_site_info *site);
/* What tells a site from others; and its figures. */
void nmt_html_site(struct nmt_html_table *row, const struct nmt_process_info *process,
                   nmt_own_code_t *own, const struct nmt_site_info *site);
void nmt_html_site_figures(struct nmt_html_table *row, const struct nmt_site_info *site);

/* Whether all its resident figures are estimates, as those of a core file are. */
bool nmt_html_is_resident_estimated(const struct nmt_process_info *process);
