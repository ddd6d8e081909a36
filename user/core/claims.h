/* A site's claim to a family of blocks, and which of several claims to believe. */
#pragma once

#include "core/attribution.h"

/* All that one site's samples say of one family. */
struct nmt_claim {
    uint32_t site;
    bool is_of_touches;
    uint64_t count;            /* of its samples that lie in the family's blocks */
    uint64_t candidates;       /* all its samples of those sizes, wherever they ended */
    uint64_t other_candidates; /* the site's that differ in whether they lingered */
    uint64_t weight;           /* the bytes that `count` stands for */
    uint64_t least_size;
    uint64_t most_size;
    uint64_t asked_classes[NMT_CENSUS_CLASSES / 64];
    bool is_believed;
};

/* The blocks of one holder and type. Those known only by their size are one type. */
struct nmt_family {
    GPtrArray *claims;
    uint64_t new_count; /* blocks gained while it was sampled */
    bool is_lost;
};

void nmt_claims_judge(const struct nmt_family *family, const struct nmt_evidence *evidence);
