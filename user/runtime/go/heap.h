/* The spans of Go's heap at about one moment, and which of their objects are live. */
#pragma once

#include "runtime/go/accounts.h"

/* The runtime's size classes from 1, and then larger objects by powers of two. 0 is none. */
#define NMT_GO_SMALL_CLASSES 68
#define NMT_GO_CLASSES (NMT_GO_SMALL_CLASSES + 6)
#define NMT_GO_HUGE_CLASS (NMT_GO_CLASSES - 1)
#define NMT_GO_MAX_SMALL_BYTES (32 * NMT_KIB)
#define NMT_GO_PAGE_BYTES 8192
#define NMT_GO_ARENA_BYTES (64 * NMT_MIB)

/* Pages with objects of one size. */
struct nmt_go_span {
    uint64_t start;
    uint64_t end;
    uint64_t size;
    uint64_t first_bit; /* in a set of objects; a multiple of 8 */
    uint16_t count;
    uint16_t allocated;
    uint8_t class;
    bool has_pointers;
};

/* The objects of each class that are in one set. */
struct nmt_go_totals {
    uint64_t bytes[NMT_GO_CLASSES];
    uint64_t counts[NMT_GO_CLASSES];
};

struct nmt_go_heap {
    struct nmt_go_accounts accounts;
    GArray *spans; /* struct nmt_go_span, by address */
    uint64_t bit_count;
    uint8_t *survivors; /* those of the last collection; NULL if another ended in the reading */
    bool is_swept;      /* all that the last collection found dead has been freed */
    bool is_torn;       /* the spans do not quite add up to the accounts */
    GArray *in_use;     /* sealed span sets */
    GArray *stacks;
    GArray *work_buffers;
    GArray *arenas; /* with all of those */
};

/* NULL if its structures are not what they should be. */
struct nmt_go_heap *nmt_go_heap_read(const struct nmt_go_target *target);
void nmt_go_heap_free(struct nmt_go_heap *heap);

/* Of the objects in `set`, or with NULL of all that are allocated. */
struct nmt_go_totals nmt_go_heap_sum(const struct nmt_go_heap *heap, const uint8_t *set);

/* The class of an object larger than any small one. */
unsigned nmt_go_large_class(uint64_t size);

static inline bool nmt_go_set_has(const uint8_t *set, uint64_t bit)
{
    return set[bit / 8] >> bit % 8 & 1;
}
