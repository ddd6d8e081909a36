/* The rows of one screen of `top`: read through the public API, filtered and sorted. */
#pragma once

#include "cli/top/state.h"

/* Starts at the categories of `pid`, or for 0 at the processes. */
void nmt_top_table_init(struct nmt_top_table *table, struct nmtrace_tracer *tracer, pid_t pid,
                        uint32_t figures);
void nmt_top_table_clear(struct nmt_top_table *table);

/* Asks the tracer for what this screen needs, then arranges it. */
void nmt_top_table_refresh(struct nmt_top_table *table);
/* Makes the rows again, after the order or the filter changed. */
void nmt_top_table_arrange(struct nmt_top_table *table);

void nmt_top_table_move(struct nmt_top_table *table, int64_t rows);
void nmt_top_table_open(struct nmt_top_table *table);
void nmt_top_table_back(struct nmt_top_table *table);

/* Whether this screen has the column now. */
bool nmt_top_table_has(const struct nmt_top_table *table, enum nmt_top_column column);
/* Sorts by the next such column to the right (+1) or left (-1). */
void nmt_top_table_sort(struct nmt_top_table *table, int step);

/* Takes a new baseline, or goes back to having none. */
void nmt_top_table_set_baseline(struct nmt_top_table *table, bool wanted);

/* Takes a census of the open or the chosen process, and shows it. */
void nmt_top_table_take_census(struct nmt_top_table *table);
