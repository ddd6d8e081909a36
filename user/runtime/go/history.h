/* What the looks at one Go process have shown: the last in full, and how the sizes have changed. */
#pragma once

#include "runtime/go/look.h"
#include "runtime/go/samples.h"
#include "runtime/go/series.h"

/* The key of all classes together. */
#define NMT_GO_ALL_CLASSES 0

struct nmt_go_history {
    uint64_t time;     /* of the last look that could read the heap; 0 before the first */
    uint64_t failures; /* since then */
    bool is_torn;
    struct nmt_go_accounts accounts;
    struct nmt_go_class classes[NMT_GO_CLASSES];
    struct nmt_go_totals allocated;
    struct nmt_go_totals live;
    bool live_is_marked;
    bool has_live;
    bool has_failed_to_mark;
    uint64_t judged_collections;
    uint64_t judged_at; /* when the last of those ended */
    uint64_t judging_look;

    /* Live bytes by class, after each collection and at each marking. The two differ a little. */
    struct nmt_go_series collected;
    struct nmt_go_series marked;
    struct nmt_go_series goroutine_counts; /* by starter */

    struct nmt_go_goroutines *goroutines; /* these two are NULL if they could not be read */
    struct nmt_go_profile *profile;
    GHashTable *first_allocations; /* by a bucket's address, as the first profile had them */
    uint64_t first_profile_time;
    struct nmt_go_samples *samples;
};

struct nmt_go_history *nmt_go_history_new(void);
void nmt_go_history_free(struct nmt_go_history *history);

/* Takes what it keeps out of the look. */
void nmt_go_history_add(struct nmt_go_history *history, struct nmt_go_look *look);

/* Whether the collector has not yet run often enough to show a trend by itself. */
bool nmt_go_history_needs_marks(const struct nmt_go_history *history);

/* The better of the two series of live bytes. */
const struct nmt_go_series *nmt_go_history_series(const struct nmt_go_history *history);

/* In bytes a second. It is rising only if the whole heap bears that out. */
struct nmt_slope nmt_go_history_class_slope(const struct nmt_go_history *history, unsigned class);
/* In goroutines a second. */
struct nmt_slope nmt_go_history_starter_slope(const struct nmt_go_history *history,
                                              uint64_t starter);

/* How many samples the profile has taken in a bucket since it was first read. */
uint64_t nmt_go_history_new_samples(const struct nmt_go_history *history,
                                    const struct nmt_go_bucket *bucket);
