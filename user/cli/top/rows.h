/* The rows of each of `top`'s screens, in no order. */
#pragma once

#include "cli/top/state.h"

/* Replaces the table's rows with those of its views that mention `filter`, which may be NULL. */
void nmt_top_rows_make(struct nmt_top_table *table, const char *filter);

/* What a view must have for the column to mean anything: enum nmtrace_part. */
uint32_t nmt_top_column_needs(enum nmt_top_column column);

/* A new string, which tells the group from all others. */
char *nmt_top_group_name(const struct nmtrace_group *group);
