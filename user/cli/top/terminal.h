/* The terminal of `top`: taking it over, the loop, and giving it back. */
#pragma once

#include "base/error.h"
#include "cli/top/table.h"

/* Whether `top` can work here. Comes before any thread is started, since it sets the locale. */
bool nmt_top_terminal_check(GError **error);

/*
 * Shows the table until the user quits, the terminal goes, `duration` (unless 0) is over, or the
 * signalfd has a signal that ends a program. It must also deliver SIGWINCH.
 */
void nmt_top_terminal_run(struct nmt_top_table *table, int signals, uint64_t duration);
