#include "diagnose/cause_names.h"

#include "base/arithmetic.h"
#include "base/clock.h"

#define MAX_SITES 100
#define MOST_SITES_SEARCHED 500
#define NAMING_SHARE 0.5
#define COMMON_SHARE 0.8
#define SECOND_SHARE 0.15
#define OWN_SHARE 0.1
#define LEADING_SHARE (1.0 / 3)

static int compare_parts(const void *one, const void *other)
{
    const struct nmt_weighed_part *a = one;
    const struct nmt_weighed_part *b = other;

    return a->weight != b->weight ? NMT_COMPARE(b->weight, a->weight)
                                  : NMT_COMPARE(a->part.site_ref, b->part.site_ref);
}

static void weigh_parts(const struct nmt_draft *draft, bool is_growing,
                        const struct nmt_process_info *process)
{
    for (guint i = 0; i < draft->parts->len; i++) {
        struct nmt_weighed_part *weighed = &g_array_index(draft->parts, struct nmt_weighed_part, i);
        struct nmt_growth_sum sum = {0};
        double growth = weighed->part.growth;

        if (is_growing && weighed->part.group) {
            nmt_growth_add(&sum, weighed->part.group, weighed->part.growth_share);
            growth += nmt_growth_slope(&sum, &process->census).bytes_per_second;
        }
        weighed->weight =
            (double)weighed->part.bytes + (is_growing ? MAX(growth, 0) * NMT_SECONDS_AHEAD : 0);
    }
    g_array_sort(draft->parts, compare_parts);
}

/* The part that stands for the heaviest set of those with the same key; NULL has no set. */
static const struct nmt_weighed_part *
heaviest(const GArray *parts, char *(*key_of)(const struct nmt_weighed_part *weighed),
         double *share)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree double *weights = g_new0(double, parts->len);
    const struct nmt_weighed_part *all = (const void *)parts->data;
    double total = 0;
    guint best = 0;

    for (guint i = 0; i < parts->len; i++) {
        char *key = key_of(&all[i]);
        void *first = GUINT_TO_POINTER(i);

        total += all[i].weight;
        if (!key)
            continue;
        if (!g_hash_table_lookup_extended(firsts, key, NULL, &first))
            first = GUINT_TO_POINTER(i);
        g_hash_table_insert(firsts, key, first);
        weights[GPOINTER_TO_UINT(first)] += all[i].weight;
        best = weights[GPOINTER_TO_UINT(first)] > weights[best] ? GPOINTER_TO_UINT(first) : best;
    }
    *share = total > 0 ? weights[best] / total : 0;
    return &all[best];
}

static char *function_of(const struct nmt_weighed_part *weighed)
{
    return g_strdup(weighed->frame.function);
}

static char *line_of(const struct nmt_weighed_part *weighed)
{
    return weighed->frame.function
               ? g_strdup_printf("%u %s", weighed->frame.line, weighed->frame.function)
               : NULL;
}

static char *type_of(const struct nmt_weighed_part *weighed)
{
    return g_strdup(weighed->part.type);
}

static char *class_of(const struct nmt_weighed_part *weighed)
{
    const char *type = weighed->part.type;

    return type && nmt_type_is_of_program(type) ? g_strdup(type) : NULL;
}

static uint64_t bytes_under(const GArray *parts, const char *holder)
{
    g_autofree char *further = g_strconcat(holder, NMT_HOLDER_ARROW, NULL);
    uint64_t bytes = 0;

    for (guint i = 0; i < parts->len; i++) {
        const struct nmt_part *part = &g_array_index(parts, struct nmt_weighed_part, i).part;

        if (part->holder &&
            (g_str_equal(part->holder, holder) || g_str_has_prefix(part->holder, further)))
            bytes += part->bytes;
    }
    return bytes;
}

/* A cause is said to be held by its holder, so that must not be a twig with a small share. */
static void widen_holder(char *holder, const GArray *parts)
{
    g_autofree char *root = nmt_holder_root(holder);
    double least = NAMING_SHARE * (double)bytes_under(parts, root);

    for (char *last; (last = g_strrstr(holder, NMT_HOLDER_ARROW)) &&
                     (double)bytes_under(parts, holder) < least;)
        *last = '\0';
}

static void find_type(struct nmt_cause *cause, const GArray *parts)
{
    double share;
    const struct nmt_weighed_part *main = heaviest(parts, class_of, &share);

    if (share < 0.1)
        main = heaviest(parts, type_of, &share);
    bool is_mixed = share < 0.9 && main->part.type && nmt_type_is_only_size(main->part.type);
    cause->type = g_strdup(is_mixed ? "blocks of various sizes" : main->part.type);
    for (guint i = 0; i < parts->len; i++) {
        const struct nmt_part *part = &g_array_index(parts, struct nmt_weighed_part, i).part;

        if (is_mixed || g_strcmp0(part->type, main->part.type) == 0) {
            cause->count += part->count;
            if (!cause->holder && part->kind == cause->kind)
                cause->holder = g_strdup(part->holder);
        }
    }
    if (cause->holder && cause->kind == NMT_CAUSE_HELD)
        widen_holder(cause->holder, parts);
}

static void find_basis(struct nmt_cause *cause, const struct nmt_snapshot *snapshot,
                       const GArray *parts)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    double seen = 0;
    double touched = 0;
    bool is_profiled = false;

    for (guint i = 0; i < parts->len; i++) {
        const struct nmt_weighed_part *weighed = &g_array_index(parts, struct nmt_weighed_part, i);
        const struct nmt_part *part = &weighed->part;
        const struct nmt_site_info *site = nmt_process_site(cause->process, part->site_ref);

        if (g_strcmp0(weighed->frame.function, cause->function) != 0 || part->is_by_neighbour)
            continue;
        seen += (double)(part->evidence ? part->evidence->seen_bytes
                                        : MIN(part->bytes, MAX(site->usage.resident,
                                                               nmt_usage_committed(&site->usage))));
        touched += site->kind == NMT_SITE_FAULT ? (double)part->bytes : 0;
        if (!g_hash_table_add(counted, GUINT_TO_POINTER(part->site_ref)))
            continue;
        cause->samples += part->evidence                            ? part->evidence->samples
                          : nmt_site_kind_is_of_runtime(site->kind) ? site->inferred_samples
                                                                    : site->samples;
        is_profiled |= site->profile_allocations;
        cause->candidates += part->evidence ? part->evidence->candidates : 0;
        if (cause->sites->len < MAX_SITES)
            g_array_append_val(cause->sites, part->site_ref);
    }
    double gained = (double)MAX(cause->growth, 0) * nmt_clock_seconds(snapshot->duration);
    cause->is_by_touch = 2 * touched > (double)cause->bytes;
    if (cause->runtime_site)
        cause->basis = cause->runtime_site->kind == NMT_SITE_TASKS ? NMT_BASIS_MEASURED
                       : is_profiled                               ? NMT_BASIS_SAMPLED
                                                                   : NMT_BASIS_INFERRED;
    else if (!cause->is_by_touch && !cause->process->sampling.gaps &&
             seen >= 0.9 * (double)cause->bytes)
        cause->basis = NMT_BASIS_MEASURED;
    else
        cause->basis = 2 * MAX(seen, gained) >= (double)cause->bytes &&
                               cause->process->sampling.gaps &&
                               !nmt_snapshot_has(snapshot, NMT_FIGURE_BLOCKS)
                           ? NMT_BASIS_SAMPLED
                           : NMT_BASIS_INFERRED;
}

static double share_of_others(const GArray *parts, const char *function)
{
    double others = 0;
    double total = 0;

    for (guint i = 0; i < parts->len; i++) {
        const struct nmt_weighed_part *weighed = &g_array_index(parts, struct nmt_weighed_part, i);

        total += weighed->weight;
        if (weighed->frame.function && g_strcmp0(weighed->frame.function, function) != 0)
            others += weighed->weight;
    }
    return total > 0 ? others / total : 0;
}

/* NULL if none leads. One with less than half does only if that is not for want of samples. */
static const struct nmt_weighed_part *leading_function(const GArray *parts)
{
    double share;
    const struct nmt_weighed_part *main = heaviest(parts, function_of, &share);
    double named = share + share_of_others(parts, main->frame.function);

    return share >= NAMING_SHARE || (share >= LEADING_SHARE && named >= COMMON_SHARE) ? main : NULL;
}

static char *own_function_of(const struct nmt_weighed_part *weighed)
{
    return weighed->frame.is_own ? g_strdup(weighed->frame.function) : NULL;
}

static struct nmt_own_frame heaviest_line(const GArray *parts, const char *function)
{
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(struct nmt_weighed_part));
    double share;

    for (guint i = 0; i < parts->len; i++)
        if (g_strcmp0(g_array_index(parts, struct nmt_weighed_part, i).frame.function, function) ==
            0)
            g_array_append_val(own, g_array_index(parts, struct nmt_weighed_part, i));
    return heaviest(own, line_of, &share)->frame;
}

/* Returns its share of the whole, or 0 if no other function has enough. */
static double find_second(struct nmt_cause *cause, const GArray *parts, const char *first)
{
    g_autoptr(GArray) others = g_array_copy((GArray *)parts);
    struct nmt_weighed_part *all = (void *)others->data;
    double share;

    for (guint i = 0; i < others->len; i++)
        if (g_strcmp0(all[i].frame.function, first) == 0)
            all[i].frame.function = NULL;
    const char *function = heaviest(others, function_of, &share)->frame.function;
    if (share < SECOND_SHARE)
        return 0;
    struct nmt_own_frame frame = heaviest_line(parts, function);
    cause->second = nmt_own_frame_label(frame.function, frame.file, frame.line);
    return share;
}

static void find_function(struct nmt_cause *cause, const struct nmt_snapshot *snapshot,
                          const GArray *parts, const struct nmt_weighed_part *main)
{
    double share;

    cause->has_other_functions = share_of_others(parts, main->frame.function) -
                                     find_second(cause, parts, main->frame.function) >
                                 1 - COMMON_SHARE;
    const struct nmt_weighed_part *line = heaviest(parts, line_of, &share);
    if (g_strcmp0(line->frame.function, main->frame.function) == 0)
        main = line;
    cause->function = g_strdup(main->frame.function);
    cause->file = g_strdup(main->frame.file);
    cause->line = main->frame.line;
    cause->callee = g_strdup(main->frame.callee);
    find_basis(cause, snapshot, parts);
}

/* The innermost frame of a part's stack that is in `function`, or else none. */
static struct nmt_own_frame frame_in(const char *function, const struct nmt_weighed_part *weighed,
                                     const struct nmt_process_info *process, nmt_own_code_t *own)
{
    const struct nmt_site_info *site = nmt_process_site(process, weighed->part.site_ref);

    for (uint32_t depth = weighed->frame.depth; site && depth < site->frame_count; depth++)
        if (nmt_own_frame_at(own, site, depth).function == function)
            return nmt_own_frame_at(own, site, depth);
    return (struct nmt_own_frame){0};
}

/* Where several functions fill one holder, the one that calls nearly all of them says more. */
static void name_by_common_caller(const GArray *parts, const struct nmt_process_info *process,
                                  nmt_own_code_t *own)
{
    struct nmt_weighed_part *all = (void *)parts->data;
    const struct nmt_site_info *first = nmt_process_site(process, all->part.site_ref);
    guint count = MIN(parts->len, MOST_SITES_SEARCHED);
    double total = 0;

    for (guint i = 0; i < count; i++)
        total += all[i].frame.function ? all[i].weight : 0;
    for (uint32_t depth = all->frame.depth; first && depth < first->frame_count; depth++) {
        const char *function = nmt_own_frame_at(own, first, depth).function;
        double weight = 0;

        if (!function || g_str_equal(function, "main"))
            continue;
        for (guint i = 0; i < count; i++)
            weight += frame_in(function, &all[i], process, own).function ? all[i].weight : 0;
        if (weight < COMMON_SHARE * total)
            continue;
        for (guint i = 0; i < count; i++)
            if (frame_in(function, &all[i], process, own).function)
                all[i].frame = frame_in(function, &all[i], process, own);
        return;
    }
}

static bool has_other_own(const GArray *parts, const struct nmt_weighed_part *main)
{
    double others = 0;
    double its = 0;

    for (guint i = 0; i < parts->len; i++) {
        const struct nmt_weighed_part *weighed = &g_array_index(parts, struct nmt_weighed_part, i);

        *(g_strcmp0(weighed->frame.function, main->frame.function) == 0 ? &its : &others) +=
            weighed->frame.is_own ? weighed->weight : 0;
    }
    return others > its;
}

void nmt_cause_name(struct nmt_cause *cause, const struct nmt_draft *draft,
                    const struct nmt_snapshot *snapshot, nmt_own_code_t *own)
{
    cause->sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    weigh_parts(draft, cause->is_growing, cause->process);
    const struct nmt_site_info *largest = nmt_process_site(
        cause->process, g_array_index(draft->parts, struct nmt_weighed_part, 0).part.site_ref);
    if (largest && nmt_site_kind_is_of_runtime(largest->kind))
        cause->runtime_site = largest;
    find_type(cause, draft->parts);
    const struct nmt_weighed_part *main = leading_function(draft->parts);

    /* A common caller comes second, as it may be only the event loop. */
    if (!main) {
        name_by_common_caller(draft->parts, cause->process, own);
        main = leading_function(draft->parts);
    }
    /* A framework makes most of a request before the user's code keeps it. */
    double share;
    const struct nmt_weighed_part *users = heaviest(draft->parts, own_function_of, &share);
    if (share >= OWN_SHARE &&
        (main ? !main->frame.is_own
              : share_of_others(draft->parts, users->frame.function) >= NAMING_SHARE &&
                    !has_other_own(draft->parts, users)))
        main = users;
    if (main)
        find_function(cause, snapshot, draft->parts, main);
}
