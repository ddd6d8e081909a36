/*
 * One figure, divided among the user's own functions so that the rows add up to it. It has two
 * sides, to compare snapshots; one snapshot alone is the new side.
 */
#pragma once

#include "diagnose/ignored.h"
#include "snapshot/diff.h"

struct nmt_amount {
    uint64_t bytes;
    uint64_t count;
};

typedef struct nmt_amount nmt_measure(const struct nmt_usage *usage);

/* It owns its strings. */
struct nmt_portion {
    char *label;    /* "login (old.cc:6)", or what is known of memory that has no call site */
    char *function; /* these two are optional */
    char *file;
    uint32_t line; /* of its largest site */
    struct nmt_amount amounts[NMT_SIDES];
    GArray *sites; /* uint32_t refs, on the new side */
    uint64_t largest;
};

struct nmt_breakdown {
    GPtrArray *portions; /* once sorted, those that gained most first */
    struct nmt_amount totals[NMT_SIDES];
    uint64_t spared[NMT_SIDES]; /* bytes that are in neither the portions nor the totals */
    nmt_ignored_t *ignored;
    GHashTable *by_name;
};

/* Borrows `ignored`, which may be NULL. */
struct nmt_breakdown *nmt_breakdown_new(nmt_ignored_t *ignored);
void nmt_breakdown_free(struct nmt_breakdown *breakdown);
typedef struct nmt_breakdown nmt_breakdown_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmt_breakdown_t, nmt_breakdown_free)

/* `measure` must give a figure that adds up. */
void nmt_breakdown_add_rows(struct nmt_breakdown *breakdown, enum nmt_side side,
                            const struct nmt_process_info *process, nmt_measure *measure);
void nmt_breakdown_add_census(struct nmt_breakdown *breakdown, enum nmt_side side,
                              const struct nmt_process_info *process, bool only_lost);
/* For memory of which only `label` is known. */
void nmt_breakdown_add_other(struct nmt_breakdown *breakdown, enum nmt_side side, const char *label,
                             struct nmt_amount amount);
void nmt_breakdown_sort(struct nmt_breakdown *breakdown);

static inline int64_t nmt_amounts_change(const struct nmt_amount amounts[NMT_SIDES])
{
    return (int64_t)(amounts[NMT_NEW].bytes - amounts[NMT_OLD].bytes);
}
