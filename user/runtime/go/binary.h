/* All that the file of a Go program says. The image owns it, and it never changes. */
#pragma once

#include "runtime/go/globals.h"

struct nmt_go_binary {
    char *version;
    const struct nmt_go_layout *layout; /* NULL for an unknown release */
    struct nmt_go_table *table;         /* NULL if it is missing or damaged */
    struct nmt_go_module module;
    struct nmt_go_globals globals;
    bool has_inline_marks; /* its collector marks small objects inside their spans */
    GArray *burst_points;  /* struct nmt_entry_point */
    GArray *burst_symbols;
};

/* NULL for any other image. The first call gives the image its names and unwinding rules. */
const struct nmt_go_binary *nmt_go_binary_of(struct nmt_image *image);

static inline bool nmt_go_binary_has_heap(const struct nmt_go_binary *binary)
{
    return binary->globals.spans && binary->globals.stats;
}
