/* Where the probes go in one binary, and what each of them means. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "records.h"

struct nmt_probe {
    uint64_t offset; /* in the file */
    union nmt_probe_cookie cookie;
    bool return_probe;
};

struct nmt_plan {
    /* struct nmt_probe, in the order to attach them: no block may be seen unless its free is. */
    GArray *probes;
    GPtrArray *allocators; /* static strings */
    GPtrArray *warnings;
    bool has_return_probes;
    bool has_malloc;
    bool has_runtime_probes;
    bool incomplete; /* some allocator calls will go unseen */
};

/* Whether the figures depend on its probes. */
static inline bool nmt_plan_counts(const struct nmt_plan *plan)
{
    return plan->has_malloc || plan->has_runtime_probes;
}
