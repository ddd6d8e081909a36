/* What the keys of `top` do. */
#pragma once

#include "cli/top/draw.h"

/* Handles every key that waits. Returns false if one of them was to quit. */
bool nmt_top_take_keys(struct nmt_top_table *table, struct nmt_top_display *display);

/* Saves every process in full. */
bool nmt_top_save(struct nmtrace_tracer *tracer, const char *path, struct nmtrace_error *error);
