#include "runtime/go/sites.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/go/section.h"

#define LEAST_EXAMPLES 3
/* For growth that only the profile shows. */
#define LEAST_NEW_SAMPLES 5
#define LEAST_SURVIVAL 0.8
#define STANDARD_ERRORS 3
#define MOST_FIGURE 1e18

/* One stack's part of one class. */
struct piece {
    uint32_t stack;
    uint8_t class;
    double bytes;
    double growth;
    bool is_rising;
    uint64_t samples;
    const struct nmt_go_bucket *bucket; /* optional */
};

struct division {
    const struct nmt_go_history *history;
    struct nmt_go_stacks *stacks;
    GArray *pieces[NMT_GO_CLASSES];
    GArray *survivors;
};

char *nmt_go_class_name(const struct nmt_go_history *history, unsigned class)
{
    if (class < NMT_GO_SMALL_CLASSES)
        return g_strdup_printf("%" PRIu64 "-byte object", history->classes[class].size);
    uint64_t least = 32 * NMT_KIB << (class - NMT_GO_SMALL_CLASSES);
    return class == NMT_GO_HUGE_CLASS ? g_strdup("object over 1 MiB")
                                      : g_strdup_printf("object of %" PRIu64 " to %" PRIu64 " KiB",
                                                        least / NMT_KIB, 2 * least / NMT_KIB);
}

/* 0 if the heap has no object of that size now. */
static unsigned class_of(const struct nmt_go_history *history, uint64_t size)
{
    if (size > NMT_GO_MAX_SMALL_BYTES)
        return nmt_go_large_class(size);
    for (unsigned class = 1; class < NMT_GO_SMALL_CLASSES; class ++)
        if (history->classes[class].size == size)
            return class;
    return 0;
}

/* Of a bucket that no collection has judged, nothing is known, unless none has ever run. */
static double survival_of(const struct nmt_go_history *history, const struct nmt_go_bucket *bucket)
{
    return bucket->judged ? (double)bucket->survivors / (double)bucket->judged
                          : history->accounts.collections == 0;
}

static double bytes_of_sample(const struct nmt_go_history *history,
                              const struct nmt_go_bucket *bucket)
{
    return nmt_go_profile_scale(history->profile, bucket->size) * (double)bucket->size;
}

static void add_buckets(const struct division *division)
{
    const struct nmt_go_history *history = division->history;

    for (guint i = 0; history->profile && i < history->profile->buckets->len; i++) {
        const struct nmt_go_bucket *bucket =
            &g_array_index(history->profile->buckets, struct nmt_go_bucket, i);
        double live =
            (double)bucket->survivors + (history->live_is_marked || !history->has_live
                                             ? (double)bucket->recent * survival_of(history, bucket)
                                             : 0);
        struct piece piece = {nmt_go_stack_of_bucket(division->stacks, history->profile, bucket),
                              (uint8_t)class_of(history, bucket->size),
                              live * bytes_of_sample(history, bucket), .samples = (uint64_t)live,
                              .bucket = bucket};

        g_array_append_val(division->pieces[piece.class], piece);
    }
}

static struct piece *piece_at(const GArray *pieces, guint index)
{
    return &g_array_index(pieces, struct piece, index);
}

/* Returns the live bytes that the profile does not have, if that is more than chance explains. */
static double fit_profile(const struct division *division, unsigned class)
{
    const struct nmt_go_history *history = division->history;
    const GArray *pieces = division->pieces[class];
    double live = (double)history->live.bytes[class];
    double rate = history->profile ? (double)history->profile->rate : 0;
    double sum = 0;

    for (guint i = 0; i < pieces->len; i++)
        sum += piece_at(pieces, i)->bytes;
    bool is_short = live - sum > STANDARD_ERRORS * sqrt(live * rate) || !sum;
    /* An object larger than the rate is sampled nearly always, so its estimate is the better. */
    for (guint i = 0; !is_short && (class != NMT_GO_HUGE_CLASS || sum > live) && i < pieces->len;
         i++)
        piece_at(pieces, i)->bytes *= live / sum;
    return is_short ? live - sum : 0;
}

/*
 * In a class that grows, the new objects that lasted speak for the old. In another they may be of a
 * small cache beside a large table, and speak only for themselves. Returns whether there were
 * enough.
 */
static bool give_to_samples(const struct division *division, unsigned class, bool by_touch,
                            struct piece *rest)
{
    const struct nmt_go_survivors *all = (const void *)division->survivors->data;
    struct piece whole = *rest;
    uint64_t count = 0;
    double bytes = 0;

    for (guint i = 0; i < division->survivors->len; i++) {
        bool counts = all[i].class == class && all[i].is_by_touch == by_touch;

        count += counts ? all[i].count : 0;
        bytes += counts ? (double)all[i].bytes : 0;
    }
    if (count < (class == NMT_GO_HUGE_CLASS ? 1 : LEAST_EXAMPLES))
        return false;
    double given =
        whole.is_rising && class != NMT_GO_HUGE_CLASS ? whole.bytes : MIN(bytes, whole.bytes);
    for (guint i = 0; i < division->survivors->len; i++) {
        if (all[i].class != class || all[i].is_by_touch != by_touch)
            continue;
        double share = (double)all[i].bytes / bytes;
        struct piece piece = {nmt_go_stack_of_sample(division->stacks, all[i].stack),
                              (uint8_t) class,
                              share * given,
                              whole.is_rising ? share * whole.growth : 0,
                              whole.is_rising,
                              all[i].count,
                              NULL};

        if (piece.bytes > 0 || piece.is_rising)
            g_array_append_val(division->pieces[class], piece);
    }
    *rest = (struct piece){.class = (uint8_t) class, .bytes = whole.bytes - given};
    return true;
}

/* How many of the profile's samples since the attach are likely to stay. */
static double lasting_samples(const struct nmt_go_history *history, const struct piece *piece)
{
    return piece->bucket ? (double)nmt_go_history_new_samples(history, piece->bucket) *
                               survival_of(history, piece->bucket)
                         : 0;
}

static void give_to_profile(const struct division *division, unsigned class, struct piece *rest)
{
    const GArray *pieces = division->pieces[class];
    double sum = 0;

    for (guint i = 0; i < pieces->len; i++)
        sum += lasting_samples(division->history, piece_at(pieces, i));
    if (!rest->is_rising || sum < LEAST_EXAMPLES - 1)
        return;
    for (guint i = 0; i < pieces->len; i++) {
        struct piece *piece = piece_at(pieces, i);

        piece->growth = rest->growth * lasting_samples(division->history, piece) / sum;
        piece->is_rising = piece->growth >= 1;
    }
    rest->growth = 0;
    rest->is_rising = false;
}

/* With no series to go by, a site that keeps allocating and has hardly ever freed is growing. */
static void judge_by_profile(const struct division *division, unsigned class)
{
    const struct nmt_go_history *history = division->history;
    double seconds = nmt_clock_seconds(history->time - history->first_profile_time);

    for (guint i = 0; seconds > 0 && i < division->pieces[class]->len; i++) {
        struct piece *piece = piece_at(division->pieces[class], i);
        double lasting = lasting_samples(history, piece);

        piece->is_rising = lasting >= LEAST_NEW_SAMPLES &&
                           piece->bucket->judged >= LEAST_NEW_SAMPLES &&
                           survival_of(history, piece->bucket) >= LEAST_SURVIVAL;
        if (piece->is_rising)
            piece->growth = lasting * bytes_of_sample(history, piece->bucket) / seconds;
    }
}

static void divide(const struct division *division, unsigned class)
{
    struct nmt_slope slope = nmt_go_history_class_slope(division->history, class);
    struct piece rest = {.class = (uint8_t) class,
                         .bytes = fit_profile(division, class),
                         .growth = slope.is_rising ? slope.bytes_per_second : 0,
                         .is_rising = slope.is_rising};

    if (nmt_go_history_series(division->history)->count < NMT_GO_LEAST_POINTS)
        judge_by_profile(division, class);
    if (!give_to_samples(division, class, false, &rest)) {
        give_to_profile(division, class, &rest);
        /* Whoever first touched an object need not have made it, so this is a last resort. */
        if (rest.is_rising || class == NMT_GO_HUGE_CLASS)
            give_to_samples(division, class, true, &rest);
    }
    if (rest.bytes >= 1 || rest.is_rising)
        g_array_append_val(division->pieces[class], rest);
}

/* As the runtime's pprof package scales each bucket. */
static void add_published(struct nmt_site_info *site, const struct nmt_go_profile *profile,
                          const struct nmt_go_bucket *bucket)
{
    double scale = nmt_go_profile_scale(profile, bucket->size);
    double live = (double)(bucket->allocations - bucket->frees);
    double all = (double)bucket->allocations;

    site->profile_count += (uint64_t)MIN(live * scale, MOST_FIGURE);
    site->profile_bytes += (uint64_t)MIN(live * (double)bucket->size * scale, MOST_FIGURE);
    site->profile_allocations += (uint64_t)MIN(all * scale, MOST_FIGURE);
    site->profile_allocated_bytes += (uint64_t)MIN(all * (double)bucket->size * scale, MOST_FIGURE);
}

/* The pieces of one stack. Those without one are together, but for each class that grows. */
struct draft {
    struct nmt_runtime_site site;
    double main_weight;
    double main_bytes;
    uint8_t main_class;
    double bytes;
    double count;
};

static void add_piece(const struct nmt_go_history *history, struct draft *draft,
                      const struct piece *piece)
{
    const struct nmt_go_class *class = &history->classes[piece->class];
    struct nmt_site_info *site = &draft->site.info;
    double bytes = class->bytes ? piece->bytes : 0;

    /* Large objects may never have been touched. */
    site->inferred_bytes +=
        (uint64_t)(piece->class < NMT_GO_SMALL_CLASSES && 2 * class->resident > class->bytes
                       ? bytes
                       : bytes * (double)class->resident / (double)MAX(class->bytes, 1));
    site->inferred_samples += piece->samples;
    site->growth += llround(piece->growth);
    site->trend = piece->is_rising ? NMT_TREND_GROWING : site->trend;
    if (piece->bucket)
        add_published(site, history->profile, piece->bucket);
    draft->bytes += bytes;
    draft->count += bytes / (double)MAX(piece->bucket ? piece->bucket->size : class->size, 1);
    draft->main_bytes += piece->class == draft->main_class ? bytes : 0;
    if (piece->class != draft->main_class && bytes + piece->growth > draft->main_weight) {
        draft->main_class = piece->class;
        draft->main_bytes = bytes;
    }
    if (piece->class == draft->main_class)
        draft->main_weight = draft->main_bytes + piece->growth;
}

static void finish_draft(const struct nmt_go_history *history, struct draft *draft,
                         GStringChunk *texts, GArray *sites)
{
    struct nmt_site_info *site = &draft->site.info;
    g_autofree char *type = draft->main_class && 10 * draft->main_bytes >= 9 * draft->bytes
                                ? nmt_go_class_name(history, draft->main_class)
                                : g_strdup("Go object");

    site->type = g_string_chunk_insert_const(texts, type);
    site->count = (uint64_t)(draft->count + 0.5);
    if (site->trend != NMT_TREND_GROWING && !site->inferred_bytes)
        site->trend = NMT_TREND_CHURN;
    if (site->inferred_bytes || site->profile_allocations || site->trend == NMT_TREND_GROWING)
        g_array_append_val(sites, draft->site);
}

static void list_objects(const struct division *division, uint16_t row, GStringChunk *texts,
                         GArray *sites)
{
    g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

    for (unsigned class = 0; class < NMT_GO_CLASSES; class ++) {
        for (guint i = 0; i < division->pieces[class]->len; i++) {
            const struct piece *piece = piece_at(division->pieces[class], i);
            void *key = GSIZE_TO_POINTER(piece->stack ? (uint64_t)piece->stack + NMT_GO_CLASSES
                                         : piece->is_rising ? class
                                                            : 0);
            struct draft *draft = g_hash_table_lookup(known, key);

            if (!draft) {
                g_hash_table_insert(known, key, draft = g_new0(struct draft, 1));
                g_ptr_array_add(drafts, draft);
                draft->site = (struct nmt_runtime_site){
                    piece->stack, row, {.kind = NMT_SITE_OBJECTS, .trend = NMT_TREND_FILLED}};
            }
            add_piece(division->history, draft, piece);
        }
    }
    for (guint i = 0; i < drafts->len; i++)
        finish_draft(division->history, drafts->pdata[i], texts, sites);
}

static void list_goroutines(const struct division *division, uint16_t row, GArray *sites)
{
    const struct nmt_go_goroutines *goroutines = division->history->goroutines;

    for (guint i = 0; goroutines && i < goroutines->starters->len; i++) {
        const struct nmt_go_starter *starter =
            &g_array_index(goroutines->starters, struct nmt_go_starter, i);
        struct nmt_slope slope = nmt_go_history_starter_slope(division->history, starter->address);
        struct nmt_runtime_site site = {
            nmt_go_stack_of_starter(division->stacks, starter),
            row,
            {.kind = NMT_SITE_TASKS,
             .trend = slope.is_rising ? NMT_TREND_GROWING : NMT_TREND_FILLED,
             .growth = llround(slope.bytes_per_second * (double)starter->resident /
                               (double)starter->count),
             .inferred_bytes = starter->resident,
             .type = NMT_GO_TASK_TYPE,
             .count = starter->count,
             .waiting = starter->waiting}};

        g_array_append_val(sites, site);
    }
}

void nmt_go_sites_list(const struct nmt_go_history *history, struct nmt_go_stacks *stacks,
                       struct nmt_go_rows rows, GStringChunk *texts, GArray *sites)
{
    g_autoptr(GArray) survivors = nmt_go_samples_survivors(history->samples);
    struct division division = {history, stacks, .survivors = survivors};

    for (unsigned class = 0; class < NMT_GO_CLASSES; class ++)
        division.pieces[class] = g_array_new(FALSE, FALSE, sizeof(struct piece));
    add_buckets(&division);
    for (unsigned class = 1; class < NMT_GO_CLASSES; class ++)
        divide(&division, class);
    list_objects(&division, rows.heap, texts, sites);
    list_goroutines(&division, rows.stacks, sites);
    for (unsigned class = 0; class < NMT_GO_CLASSES; class ++)
        g_array_unref(division.pieces[class]);
}
