#include "runtime/go/samples.h"

#include <math.h>

#include "base/clock.h"

#define MAX_SAMPLES 200000
/* Anything younger may only be part of a request that is under way. */
#define LEAST_AGE (500 * NMT_MILLISECOND)
/* The target runs on while it is marked, so one miss may be a pointer that moved. */
#define MOST_MISSES 2
/* From Go 1.22 an object may begin with its type. The smallest share a slot. */
#define HEADER_BYTES 8
#define TINY_BYTES 16
#define LEAST_SURVIVAL 0.35
#define ONE_SIDED_90 1.28

struct sample {
    uint64_t address;
    uint64_t born;
    uint64_t object; /* where it begins */
    uint64_t size;
    uint32_t stack;
    uint32_t collections; /* that there had been when it was last known to be the same object */
    uint8_t class;        /* 0 until it is judged */
    uint8_t misses;
    bool is_touch;
    bool has_lasted;
    bool is_doubtful; /* it may have died unseen, and left its place to another */
};

struct nmt_go_samples {
    GHashTable *living[2]; /* struct sample by address: allocations, and touches */
    GHashTable *deaths;    /* by stack */
    uint32_t collections;
    unsigned halvings;
};

struct nmt_go_samples *nmt_go_samples_new(void)
{
    struct nmt_go_samples *samples = g_new0(struct nmt_go_samples, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(samples->living); i++)
        samples->living[i] = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    samples->deaths = g_hash_table_new(NULL, NULL);
    return samples;
}

void nmt_go_samples_free(struct nmt_go_samples *samples)
{
    for (size_t i = 0; i < G_N_ELEMENTS(samples->living); i++)
        g_hash_table_unref(samples->living[i]);
    g_hash_table_unref(samples->deaths);
    g_free(samples);
}

static uint64_t count_of(GHashTable *counts, uint32_t stack)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(counts, GUINT_TO_POINTER(stack)));
}

static void count_one(GHashTable *counts, uint32_t stack)
{
    g_hash_table_insert(counts, GUINT_TO_POINTER(stack),
                        GSIZE_TO_POINTER(count_of(counts, stack) + 1));
}

static gboolean is_unlucky(void *sample, G_GNUC_UNUSED void *same, void *samples)
{
    return nmt_hash_word(((struct sample *)sample)->born +
                         ((struct nmt_go_samples *)samples)->halvings) &
           1;
}

static void halve(struct nmt_go_samples *samples)
{
    GHashTableIter iterator;

    samples->halvings++;
    for (size_t i = 0; i < G_N_ELEMENTS(samples->living); i++)
        g_hash_table_foreach_remove(samples->living[i], is_unlucky, samples);
    g_hash_table_iter_init(&iterator, samples->deaths);
    for (void *count; g_hash_table_iter_next(&iterator, NULL, &count);)
        g_hash_table_iter_replace(&iterator, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(count) / 2));
}

void nmt_go_samples_add(struct nmt_go_samples *samples, uint64_t address, uint64_t time,
                        uint32_t stack, bool is_touch)
{
    struct sample sample = {address, time, .stack = stack, .collections = samples->collections,
                            .is_touch = is_touch};
    GHashTable *living = samples->living[is_touch];
    const struct sample *replaced = g_hash_table_lookup(living, &sample);

    if (replaced)
        count_one(samples->deaths, replaced->stack);
    if (g_hash_table_size(living) >= MAX_SAMPLES)
        halve(samples);
    g_hash_table_add(living, g_memdup2(&sample, sizeof(sample)));
}

/* Returns false if no object of the sample's kind can be at its address. */
static bool locate(struct sample *sample, const struct nmt_go_heap *heap, uint64_t *bit)
{
    const struct nmt_go_span *span = nmt_ranges_find(heap->spans, sample->address);
    if (!span)
        return false;

    uint64_t index = (sample->address - span->start) / span->size;
    uint64_t within = (sample->address - span->start) % span->size;
    bool is_start = !within || within == HEADER_BYTES || span->size == TINY_BYTES;
    if (index >= span->count || (sample->class && sample->size != span->size) ||
        !(sample->is_touch || is_start))
        return false;
    sample->class = span->class;
    sample->size = span->size;
    sample->object = span->start + index * span->size;
    *bit = span->first_bit + index;
    return true;
}

static bool lives_on(struct sample *sample, const struct nmt_go_judgement *judgement)
{
    uint32_t collections = (uint32_t)judgement->heap->accounts.collections;
    uint64_t bit;

    /* Over two collections, a dead object's place can be given to one that survives. */
    if (judgement->is_final) {
        sample->is_doubtful |= !sample->has_lasted &&
                               collections - sample->collections > (judgement->is_vague ? 0 : 1);
        sample->collections = collections;
    }
    if (sample->born >= judgement->time)
        return true;
    if (!locate(sample, judgement->heap, &bit) || !nmt_go_set_has(judgement->live, bit))
        return !judgement->is_final && ++sample->misses < MOST_MISSES;
    /* A collection's word may be older than the last marking's. */
    if (!judgement->is_final)
        sample->misses = 0;
    sample->has_lasted |= judgement->time - sample->born >= LEAST_AGE;
    return true;
}

void nmt_go_samples_judge(struct nmt_go_samples *samples, const struct nmt_go_judgement *judgement)
{
    GHashTableIter iterator;

    for (size_t i = 0; i < G_N_ELEMENTS(samples->living); i++) {
        g_hash_table_iter_init(&iterator, samples->living[i]);
        for (void *sample; g_hash_table_iter_next(&iterator, &sample, NULL);) {
            if (lives_on(sample, judgement))
                continue;
            count_one(samples->deaths, ((struct sample *)sample)->stack);
            g_hash_table_iter_remove(&iterator);
        }
    }
    samples->collections = (uint32_t)judgement->heap->accounts.collections;
}

/* Wilson's bound on the share of a stack's samples that survive; `sign` chooses the side. */
static double survival(const struct nmt_go_samples *samples, GHashTable *lasting, uint32_t stack,
                       double sign)
{
    double survivors = (double)count_of(lasting, stack);
    double all = survivors + (double)count_of(samples->deaths, stack);
    double square = ONE_SIDED_90 * ONE_SIDED_90;

    return (survivors + square / 2 +
            sign * ONE_SIDED_90 * sqrt(survivors * (all - survivors) / all + square / 4)) /
           (all + square);
}

/* An object may be touched many times, or hold several tiny ones, and counts once. */
static GPtrArray *list_lasting(GHashTable *living)
{
    g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL);
    GPtrArray *lasting = g_ptr_array_new();
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, living);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct sample *sample = key;

        if (sample->has_lasted && !sample->misses &&
            g_hash_table_add(objects, GSIZE_TO_POINTER(sample->object)))
            g_ptr_array_add(lasting, key);
    }
    return lasting;
}

static void tally(GArray *groups, GHashTable *refs, const struct sample *sample)
{
    void *key = GSIZE_TO_POINTER((uint64_t)sample->stack * NMT_GO_CLASSES + sample->class);
    guint ref = GPOINTER_TO_UINT(g_hash_table_lookup(refs, key));

    if (!ref) {
        struct nmt_go_survivors fresh = {sample->stack, sample->class, sample->is_touch, 0, 0};

        ref = g_array_append_val(groups, fresh)->len;
        g_hash_table_insert(refs, key, GUINT_TO_POINTER(ref));
    }
    g_array_index(groups, struct nmt_go_survivors, ref - 1).count++;
    g_array_index(groups, struct nmt_go_survivors, ref - 1).bytes += sample->size;
}

/*
 * A churning site's name sticks to the objects that take its places. So a doubtful sample counts
 * only if many of its stack's survive, and not far fewer than a rival's.
 */
static void add_believed(const struct nmt_go_samples *samples, GHashTable *living, GArray *groups)
{
    g_autoptr(GPtrArray) lasting = list_lasting(living);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) refs = g_hash_table_new(NULL, NULL);
    const struct sample *const *all = (const void *)lasting->pdata;
    double best[NMT_GO_CLASSES] = {0};

    for (guint i = 0; i < lasting->len; i++)
        count_one(counts, all[i]->stack);
    for (guint i = 0; i < lasting->len; i++)
        best[all[i]->class] =
            MAX(best[all[i]->class], survival(samples, counts, all[i]->stack, -1));
    for (guint i = 0; i < lasting->len; i++)
        if (!all[i]->is_doubtful ||
            (survival(samples, counts, all[i]->stack, -1) >= LEAST_SURVIVAL &&
             survival(samples, counts, all[i]->stack, +1) >= best[all[i]->class]))
            tally(groups, refs, all[i]);
}

GArray *nmt_go_samples_survivors(const struct nmt_go_samples *samples)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct nmt_go_survivors));

    for (size_t i = 0; i < G_N_ELEMENTS(samples->living); i++)
        add_believed(samples, samples->living[i], groups);
    return groups;
}
