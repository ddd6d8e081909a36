/* What a census found. */
#pragma once

#include "base/inheritance.h"
#include "heap/block_list.h"
#include "snapshot/census.h"

#define NMT_CENSUS_CLASSES 128
/* A smaller block counts as resident, and says nothing of who touched its pages. */
#define NMT_CENSUS_LARGE_BYTES (64 * NMT_KIB)
#define NMT_CENSUS_INDIRECT (UINT32_C(1) << 31)
/* Two bits: 0, or one more than the steps at which a language's object begins in the block. */
#define NMT_CENSUS_OBJECT_SHIFT 29
#define NMT_CENSUS_GROUP_MASK ((UINT32_C(1) << NMT_CENSUS_OBJECT_SHIFT) - 1)
#define NMT_CENSUS_OUTSIDE (NMT_NO_BLOCK - 1)

struct nmt_census {
    uint64_t started;
    uint64_t listed;  /* about when the blocks were */
    uint64_t present; /* about the RSS then; only with `keeps_blocks`, but it outlasts them */
    struct nmt_census_info info; /* its groups have no sites */
    GArray *heaps;               /* struct nmt_heap, without their span sets */
    GPtrArray *warnings;
    GStringChunk *strings;
    /* The rest only with `keeps_blocks`. */
    struct nmt_block_list *blocks;
    uint32_t *groups;                            /* by block, with the marks above */
    uint64_t (*class_bytes)[NMT_CENSUS_CLASSES]; /* resident, by group; the outside is last */
    GArray *resident;                            /* sealed span sets */
    GArray *outside;
    GArray *unread;
    struct nmt_inheritance inheritance;
};
