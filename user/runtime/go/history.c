#include "runtime/go/history.h"

#include "runtime/go/section.h"

#define ENOUGH_COLLECTIONS 6
#define SURE_GAIN (1.0 * NMT_MIB)
#define LEAST_GOROUTINES 5
#define SURE_GOROUTINES 100

struct nmt_go_history *nmt_go_history_new(void)
{
    struct nmt_go_history *history = g_new0(struct nmt_go_history, 1);

    nmt_go_series_init(&history->collected);
    nmt_go_series_init(&history->marked);
    nmt_go_series_init(&history->goroutine_counts);
    history->first_allocations = g_hash_table_new(NULL, NULL);
    history->samples = nmt_go_samples_new();
    return history;
}

void nmt_go_history_free(struct nmt_go_history *history)
{
    nmt_go_samples_free(history->samples);
    g_hash_table_unref(history->first_allocations);
    nmt_go_profile_free(history->profile);
    nmt_go_goroutines_free(history->goroutines);
    nmt_go_series_clear(&history->goroutine_counts);
    nmt_go_series_clear(&history->marked);
    nmt_go_series_clear(&history->collected);
    g_free(history);
}

static void add_totals(struct nmt_go_series *series, uint64_t time,
                       const struct nmt_go_totals *totals)
{
    uint64_t sum = 0;

    if (!nmt_go_series_add(series, nmt_clock_seconds(time)))
        return;
    for (unsigned i = 1; i < NMT_GO_CLASSES; i++) {
        nmt_go_series_set(series, i, (double)totals->bytes[i]);
        sum += totals->bytes[i];
    }
    nmt_go_series_set(series, NMT_GO_ALL_CLASSES, (double)sum);
}

static void take_collection(struct nmt_go_history *history, const struct nmt_go_look *look)
{
    const struct nmt_go_accounts *accounts = &look->heap->accounts;
    struct nmt_go_judgement judgement = {look->heap, look->heap->survivors, .is_final = true};

    if (accounts->collections != history->judged_collections) {
        /* In a time namespace, the process's clock is not ours. */
        judgement.is_vague =
            accounts->collected_at < history->judging_look || accounts->collected_at > look->marked;
        history->judged_at = judgement.is_vague ? history->judging_look : accounts->collected_at;
        history->judged_collections = accounts->collections;
        history->live = look->survivors;
        history->live_is_marked = false;
        history->has_live = true;
        add_totals(&history->collected, accounts->collected_at, &look->survivors);
    }
    history->judging_look = look->time;
    judgement.time = history->judged_at;
    nmt_go_samples_judge(history->samples, &judgement);
}

static void take_marks(struct nmt_go_history *history, const struct nmt_go_look *look)
{
    history->live = look->reached;
    history->live_is_marked = history->has_live = true;
    add_totals(&history->marked, look->time, &look->reached);
    nmt_go_samples_judge(history->samples,
                         &(struct nmt_go_judgement){look->heap, look->marks, .time = look->time});
}

static void take_goroutines(struct nmt_go_history *history, struct nmt_go_look *look)
{
    nmt_go_goroutines_free(history->goroutines);
    history->goroutines = g_steal_pointer(&look->goroutines);
    if (!history->goroutines ||
        !nmt_go_series_add(&history->goroutine_counts, nmt_clock_seconds(look->time)))
        return;
    for (guint i = 0; i < history->goroutines->starters->len; i++) {
        const struct nmt_go_starter *starter =
            &g_array_index(history->goroutines->starters, struct nmt_go_starter, i);

        nmt_go_series_set(&history->goroutine_counts, starter->address, (double)starter->count);
    }
}

static void take_profile(struct nmt_go_history *history, struct nmt_go_look *look)
{
    nmt_go_profile_free(history->profile);
    history->profile = g_steal_pointer(&look->profile);
    if (!history->profile || history->first_profile_time)
        return;
    history->first_profile_time = look->time;
    for (guint i = 0; i < history->profile->buckets->len; i++) {
        const struct nmt_go_bucket *bucket =
            &g_array_index(history->profile->buckets, struct nmt_go_bucket, i);

        g_hash_table_insert(history->first_allocations, GSIZE_TO_POINTER(bucket->address),
                            GSIZE_TO_POINTER(bucket->judged + bucket->recent));
    }
}

void nmt_go_history_add(struct nmt_go_history *history, struct nmt_go_look *look)
{
    if (!look->heap) {
        history->failures += look->time != 0;
        return;
    }
    history->time = look->time;
    history->failures = 0;
    history->is_torn = look->heap->is_torn;
    history->accounts = look->heap->accounts;
    history->allocated = look->allocated;
    memcpy(history->classes, look->classes, sizeof(look->classes));
    if (look->heap->survivors && !look->heap->is_torn)
        take_collection(history, look);
    history->has_failed_to_mark |= look->wants_marks && !look->marks;
    if (look->marks)
        take_marks(history, look);
    if (!history->has_live)
        history->live = look->allocated;
    take_goroutines(history, look);
    take_profile(history, look);
}

bool nmt_go_history_needs_marks(const struct nmt_go_history *history)
{
    return history->collected.count < ENOUGH_COLLECTIONS;
}

const struct nmt_go_series *nmt_go_history_series(const struct nmt_go_history *history)
{
    return nmt_go_history_needs_marks(history) && history->marked.count > history->collected.count
               ? &history->marked
               : &history->collected;
}

static struct nmt_slope judge(const struct nmt_go_series *series, uint64_t key, double least,
                              double sure)
{
    struct nmt_go_trend trend = nmt_go_series_trend(series, key);

    trend.slope.is_rising = trend.gain >= sure ? trend.slope.is_rising || trend.is_unbroken
                                               : trend.slope.is_rising && trend.gain >= least &&
                                                     series->count >= NMT_GO_SURE_POINTS;
    return trend.slope;
}

struct nmt_slope nmt_go_history_class_slope(const struct nmt_go_history *history, unsigned class)
{
    const struct nmt_go_series *series = nmt_go_history_series(history);
    struct nmt_slope slope = judge(series, class, NMT_GO_LEAST_GAIN, SURE_GAIN);

    slope.is_rising &= 2 * nmt_go_series_trend(series, NMT_GO_ALL_CLASSES).slope.bytes_per_second >=
                       slope.bytes_per_second;
    return slope;
}

struct nmt_slope nmt_go_history_starter_slope(const struct nmt_go_history *history,
                                              uint64_t starter)
{
    return judge(&history->goroutine_counts, starter, LEAST_GOROUTINES, SURE_GOROUTINES);
}

uint64_t nmt_go_history_new_samples(const struct nmt_go_history *history,
                                    const struct nmt_go_bucket *bucket)
{
    return nmt_excess(bucket->judged + bucket->recent,
                      GPOINTER_TO_SIZE(g_hash_table_lookup(history->first_allocations,
                                                           GSIZE_TO_POINTER(bucket->address))));
}
