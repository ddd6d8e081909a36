/* The findings of one process, while they are being gathered. */
#pragma once

#include "base/units.h"
#include "diagnose/own_code.h"

#define NMT_MIN_NOTABLE_BYTES (UINT64_C(4) << 20)
/* As a scale, it gives each size the unit that suits it, as the causes do. */
#define NMT_OWN_UNITS 0

struct nmt_review {
    const struct nmt_snapshot *snapshot;
    const struct nmt_process_info *process;
    uint64_t scale;
    bool is_stale; /* only its RSS, and what events counted, are true of its end */
    GPtrArray *findings;
    nmt_own_code_t *own;
};

void nmt_review_add(const struct nmt_review *review, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* At the report's scale. */
struct nmt_label nmt_review_amount(const struct nmt_review *review, uint64_t bytes);

/* Whether it is worth a finding, in bytes and as a share of RSS. */
bool nmt_review_is_notable(const struct nmt_review *review, uint64_t resident,
                           double least_percent);

static inline double nmt_percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
