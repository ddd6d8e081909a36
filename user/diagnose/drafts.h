/* Gathering a process's parts into what may become causes. */
#pragma once

#include "diagnose/own_code.h"
#include "diagnose/parts.h"
#include "snapshot/growth.h"

struct nmt_weighed_part {
    struct nmt_part part;
    struct nmt_own_frame frame;
    double weight;
};

/* The parts that may become one cause. */
struct nmt_draft {
    GArray *parts; /* struct nmt_weighed_part */
    uint64_t bytes;
    uint64_t gained;
    uint64_t kind_bytes[NMT_CAUSE_KIND_COUNT];
    struct nmt_growth_sum sum;
    bool has_new_lost; /* blocks that were seen to be allocated */
    bool has_history;
    bool has_growth;
    double growth; /* these two of the parts without a history */
    double rising_growth;
};

/* Its values are struct nmt_draft. `rss` is the growth of the whole process. */
GHashTable *nmt_drafts_of(const struct nmt_process_info *process, const GArray *parts,
                          nmt_own_code_t *own, struct nmt_slope rss);

enum nmt_cause_kind nmt_draft_kind(const struct nmt_draft *draft);
struct nmt_slope nmt_draft_slope(const struct nmt_draft *draft,
                                 const struct nmt_process_info *process, struct nmt_slope rss);
