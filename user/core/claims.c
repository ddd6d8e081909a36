#include "core/claims.h"

#include <math.h>

/* Standard errors in a bound: one side of 90%. */
#define CONFIDENCE 1.28
/* One sample of one just reaches the first. Pages move when a large block is resized. */
#define SURE_SHARE 0.35
#define SURE_SHARE_OF_TOUCHES 0.25
#define SURE_SHARE_UNDER_ROOT 0.9
#define LEAST_SHARE_OF_A_PART 0.1
#define RIVAL_SHARE 0.8
/* A source that should have left this many samples is missed once in fifty times. */
#define TELLING_SAMPLES 4
#define LUCK 3
#define MOST_IN_ONE_CLASS 0.8
#define MANY_SAMPLES 50
#define SMALL_BYTES 128
#define NEW_BLOCKS_FOR_TOUCH 6

/* Wilson's bound; `side` is -1 or +1. */
static double bound(uint64_t count, uint64_t of, int side)
{
    double n = (double)MAX(of, count);
    double share = (double)count / n;
    double z = CONFIDENCE;

    return (share + z * z / (2 * n) +
            side * z * sqrt(share * (1 - share) / n + z * z / (4 * n * n))) /
           (1 + z * z / n);
}

/* On the share of its samples that ended in the family. */
static double share_bound(const struct nmt_claim *claim, int side)
{
    return bound(claim->count, claim->candidates, side);
}

/* A container may keep one site's blocks at several depths, as in its buckets and its chains. */
static bool is_part_of_survivors(const struct nmt_claim *claim)
{
    return share_bound(claim, -1) >= LEAST_SHARE_OF_A_PART &&
           bound(claim->under_root, claim->candidates, -1) >= SURE_SHARE_UNDER_ROOT;
}

static bool overlap(const struct nmt_claim *a, const struct nmt_claim *b)
{
    return a->is_of_touches == b->is_of_touches &&
           (a->is_of_touches || (a->least_size <= b->most_size && b->least_size <= a->most_size));
}

/* The name of a site that frees its blocks sticks to whatever reuses them, but seldom. */
static bool is_outdone(const struct nmt_claim *claim, const GPtrArray *rivals)
{
    for (guint i = 0; i < rivals->len; i++)
        if (overlap(claim, rivals->pdata[i]) &&
            share_bound(claim, +1) < RIVAL_SHARE * share_bound(rivals->pdata[i], -1))
            return true;
    return false;
}

static bool is_sure(const struct nmt_claim *claim, const struct nmt_family *family,
                    const struct nmt_evidence *evidence)
{
    if (claim->is_of_touches)
        return share_bound(claim, -1) >= SURE_SHARE_OF_TOUCHES;
    if (!family->is_lost && is_part_of_survivors(claim))
        return true;
    /* Bursts cannot have seen more of the lost blocks than their share. */
    return share_bound(claim, -1) >= SURE_SHARE &&
           (!family->is_lost ||
            (double)claim->count <=
                LUCK * ((double)family->new_count * evidence->most_seen + TELLING_SAMPLES));
}

static void choose_believed(const struct nmt_family *family, const struct nmt_evidence *evidence)
{
    bool is_certain = !evidence->samples || !evidence->samples->tally.gaps;
    double expected = (double)family->new_count * evidence->least_seen;
    g_autoptr(GPtrArray) sure = g_ptr_array_new();
    double explained = 0;

    for (guint i = 0; i < family->claims->len; i++) {
        struct nmt_claim *claim = family->claims->pdata[i];

        claim->is_believed = is_certain && !claim->is_of_touches;
        if (!claim->is_believed && is_sure(claim, family, evidence))
            g_ptr_array_add(sure, claim);
    }
    for (guint i = 0; i < sure->len; i++) {
        struct nmt_claim *claim = sure->pdata[i];

        claim->is_believed = !is_outdone(claim, sure);
        explained += claim->is_believed && !claim->is_of_touches ? (double)claim->count : 0;
    }
    /*
     * If the family's own source would have been seen and was not, it is one that frees most of its
     * blocks, as on a path that leaks only after an error.
     */
    if (is_certain || expected < TELLING_SAMPLES || explained * (LUCK + 1) >= expected)
        return;
    for (guint i = 0; i < family->claims->len; i++) {
        struct nmt_claim *claim = family->claims->pdata[i];

        claim->is_believed |= !claim->is_of_touches;
    }
}

/* Whether the family's sizes from `size` to twice that are spread out, as no one structure's are.
 */
static bool is_spread(const struct nmt_family *family, uint64_t size)
{
    uint64_t sum = 0;
    uint64_t most = 0;

    for (unsigned class = nmt_census_class_of(size) + 1; class <= nmt_census_class_of(2 * size);
         class ++) {
        sum += family->class_bytes[class];
        most = MAX(most, family->class_bytes[class]);
    }
    return (double)most < MOST_IN_ONE_CLASS * (double)sum;
}

/* A site whose sizes vary also makes those near them, and on as far as the spread is unbroken. */
static void extend(struct nmt_claim *claim, const struct nmt_family *family)
{
    uint64_t least = claim->least_size;
    uint64_t most = claim->most_size;

    if (claim->count < NMT_LEAST_EXAMPLES ||
        nmt_census_class_of(least) == nmt_census_class_of(most))
        return;
    /* With many samples, a size that none has is another's. */
    while (claim->count < MANY_SAMPLES &&
           (is_spread(family, most) || (most < SMALL_BYTES && is_spread(family, SMALL_BYTES))))
        most *= 2;
    while (claim->count < MANY_SAMPLES && least &&
           (least <= SMALL_BYTES || is_spread(family, least / 2)))
        least /= 2;
    claim->spanned_least = least / 2;
    claim->spanned_most = most * 2;
}

void nmt_claims_judge(const struct nmt_family *family, const struct nmt_evidence *evidence)
{
    choose_believed(family, evidence);
    for (guint i = 0; i < family->claims->len; i++) {
        struct nmt_claim *claim = family->claims->pdata[i];

        /* One huge page serves several large blocks, so those leave few faults. */
        claim->speaks_for_all = claim->is_of_touches && family->new_count >= NMT_LEAST_EXAMPLES &&
                                claim->count * NEW_BLOCKS_FOR_TOUCH >= family->new_count;
        if (claim->is_believed && !claim->is_of_touches)
            extend(claim, family);
    }
}
