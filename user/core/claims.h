/* A site's claim to a family of blocks, and which of several claims to believe. */
#pragma once

#include "core/samples.h"

/* Fewer examples speak only for themselves. */
#define NMT_LEAST_EXAMPLES 3

/* All that one site's samples say of one family. */
struct nmt_claim {
    const struct nmt_family *family;
    uint32_t site;
    bool is_of_touches;
    bool is_of_births;
    bool has_top;              /* a sample that no other lost block holds */
    uint64_t count;            /* of its samples that lie in the family's blocks */
    uint64_t candidates;       /* all its samples of those sizes, wherever they ended */
    uint64_t under_root;       /* those that ended in blocks of the family's type and root */
    uint64_t other_candidates; /* the site's that differ in whether they lingered */
    uint64_t weight;           /* the bytes that `count` stands for */
    uint64_t least_size;
    uint64_t most_size;
    uint64_t asked_classes[NMT_CENSUS_CLASSES / 64];
    /* The rest is the judgement. */
    bool is_believed;
    bool speaks_for_all;    /* of a class, though it has few samples there */
    uint64_t spanned_least; /* the sizes that it is taken to make too; 0 for none */
    uint64_t spanned_most;
};

/* The blocks of one holder and type. Those known only by their size are one type. */
struct nmt_family {
    GPtrArray *claims;
    GHashTable *under_root; /* counts, by nmt_sample_key; shared by those of one type and root */
    uint64_t new_count;     /* blocks gained while it was sampled */
    bool is_lost;
    uint64_t class_bytes[NMT_CENSUS_CLASSES];
};

void nmt_claims_judge(const struct nmt_family *family, const struct nmt_evidence *evidence);
