/* One more pass over a process, which looks only for pointers to the suspects of census/lost.h. */
#pragma once

#include "census/roots.h"
#include "heap/block_list.h"

enum nmt_verdict {
    NMT_SUSPECTED,
    NMT_FOUND_FREED,
    NMT_FOUND_MOVING,    /* it has changed, or a pointer to it has appeared */
    NMT_FOUND_DISGUISED, /* by a pointer that is not aligned, or has a tag in its high bits */
    NMT_VERDICT_COUNT
};

struct nmt_suspects {
    struct nmt_block_list *blocks;
    uint16_t *digests; /* these three by suspect */
    uint8_t *verdicts;
    uint32_t *first_pointers; /* and one more for the end */
    GArray *pointers;         /* uint32_t: from each suspect to others, as the last pass saw them */
    uint64_t hidden_bytes;
    GArray *unreadable; /* a sealed span set: what no pass could read */
};

/* One look at a process. */
struct nmt_pass {
    const struct nmt_target_memory *memory;
    const struct nmt_block_list *live;
    const GArray *roots;
    bool is_repeat; /* of the first, and so no plain pointer to a suspect is outside the suspects */
};

void nmt_suspects_review(struct nmt_suspects *suspects, const struct nmt_pass *pass);
