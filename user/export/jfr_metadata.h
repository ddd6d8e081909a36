/* The description of nmt_jfr_types that a chunk carries: a table of texts, then a tree. */
#pragma once

#include <glib.h>

void nmt_jfr_put_metadata(GString *value);
