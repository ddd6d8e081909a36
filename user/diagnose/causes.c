#include "diagnose/causes.h"

#include <math.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/cause_words.h"
#include "diagnose/own_code.h"
#include "diagnose/parts.h"
#include "diagnose/review.h"
#include "snapshot/growth.h"

#define MAX_CAUSES 20
#define MAX_SITES 100
#define LEAST_BYTES (16 * NMT_KIB)
/* In bytes an hour. Below this, what is reachable comes and goes in any healthy process. */
#define LEAST_GROWTH (4.0 * NMT_MIB)
#define LEAST_LOST_GROWTH (0.25 * NMT_MIB)
/* A busy process can have this much called lost in error. */
#define LEAST_LOST_PERCENT 0.5

const char *const nmt_cause_kind_names[] = {"lost",    "held",   "live",  "retention", "threads",
                                            "mapping", "shared", "cache", NULL};
const char *const nmt_basis_names[] = {NULL, "measured", "sampled", "inferred"};

struct weighed_part {
    struct nmt_part part;
    struct nmt_own_frame frame;
    double weight;
};

/* The parts that may become one cause. */
struct draft {
    GArray *parts; /* struct weighed_part */
    uint64_t bytes;
    uint64_t kind_bytes[NMT_CAUSE_KIND_COUNT];
    struct nmt_growth_sum sum;
    bool has_history;
    bool has_growth;
    double growth; /* these two of the parts without a history */
    double rising_growth;
};

static void free_draft(void *data)
{
    g_array_unref(((struct draft *)data)->parts);
    g_free(data);
}

/* Takes over `key`. */
static void add_part(GHashTable *drafts, char *key, const struct weighed_part *weighed)
{
    const struct nmt_part *part = &weighed->part;
    struct draft *draft = g_hash_table_lookup(drafts, key);

    if (draft) {
        g_free(key);
    } else {
        g_hash_table_insert(drafts, key, draft = g_new0(struct draft, 1));
        draft->parts = g_array_new(FALSE, FALSE, sizeof(*weighed));
    }
    g_array_append_vals(draft->parts, weighed, 1);
    draft->bytes += part->bytes;
    draft->kind_bytes[part->kind] += part->bytes + 1;
    if (part->group && part->group->history->len > 1) {
        nmt_growth_add(&draft->sum, part->group, part->growth_share);
        draft->has_history = true;
    }
    draft->has_growth |= part->has_growth || draft->has_history;
    draft->growth += part->growth;
    draft->rising_growth += part->is_rising ? part->growth : 0;
}

static enum nmt_cause_kind kind_of(const struct draft *draft)
{
    enum nmt_cause_kind most = 0;

    for (enum nmt_cause_kind kind = 1; kind < NMT_CAUSE_KIND_COUNT; kind++)
        if (draft->kind_bytes[kind] > draft->kind_bytes[most])
            most = kind;
    return most;
}

static struct nmt_slope slope_of(const struct draft *draft, const struct nmt_process_info *process)
{
    struct nmt_slope slope = draft->has_history ? nmt_growth_slope(&draft->sum, &process->census)
                                                : (struct nmt_slope){0};
    double rising = draft->rising_growth + (slope.is_rising ? slope.bytes_per_second : 0);
    double growth = CLAMP(slope.bytes_per_second + draft->growth, -1e15, 1e15);

    return (struct nmt_slope){
        growth, 2 * rising > growth &&
                    growth * NMT_SECONDS_AHEAD >=
                        (kind_of(draft) == NMT_CAUSE_LOST ? LEAST_LOST_GROWTH : LEAST_GROWTH)};
}

static char *root_of(const char *holder)
{
    const char *arrow = holder ? strstr(holder, NMT_HOLDER_ARROW) : NULL;

    return arrow ? g_strndup(holder, (size_t)(arrow - holder)) : g_strdup(holder ? holder : "");
}

/* A stack, a mapping or a thread holds much that has nothing else in common. */
static bool has_variable(const struct nmt_part *part)
{
    g_autofree char *root = root_of(part->holder);

    return part->kind == NMT_CAUSE_HELD && !strchr(root, ' ');
}

static char *key_by_function(const struct weighed_part *weighed)
{
    return g_strdup_printf("%d from %s", weighed->part.kind, weighed->frame.function);
}

static char *key_by_place(const struct nmt_part *part)
{
    g_autofree char *root = root_of(part->holder);
    bool is_by_type = !part->holder && part->type && !nmt_type_is_only_size(part->type);

    /* The members of one variable are one holder. */
    if (part->kind == NMT_CAUSE_HELD && !strchr(root, ' '))
        root[strcspn(root, "[.")] = '\0';
    return g_strdup_printf("%d in %s", part->kind, is_by_type ? part->type : root);
}

/* What a function makes grow is one cause wherever it ends. What stands still goes by its holder.
 */
static GHashTable *draft_causes(const struct nmt_process_info *process, const GArray *parts,
                                nmt_own_code_t *own)
{
    g_autoptr(GHashTable) functions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_draft);
    GHashTable *drafts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_draft);
    GHashTableIter iterator;

    for (guint i = 0; i < parts->len; i++) {
        struct weighed_part weighed = {.part = g_array_index(parts, struct nmt_part, i)};

        weighed.frame = nmt_own_frame_of(own, nmt_process_site(process, weighed.part.site_ref));
        if (weighed.frame.function)
            add_part(functions, key_by_function(&weighed), &weighed);
        else
            add_part(drafts, key_by_place(&weighed.part), &weighed);
    }
    g_hash_table_iter_init(&iterator, functions);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct draft *draft = value;
        bool is_growing = slope_of(draft, process).is_rising;

        for (guint i = 0; i < draft->parts->len; i++) {
            const struct weighed_part *weighed =
                &g_array_index(draft->parts, struct weighed_part, i);

            add_part(drafts,
                     is_growing && weighed->part.kind <= NMT_CAUSE_LIVE
                         ? g_strconcat("growing ", weighed->frame.function, NULL)
                     : has_variable(&weighed->part) ? key_by_place(&weighed->part)
                                                    : key_by_function(weighed),
                     weighed);
        }
    }
    return drafts;
}

static int compare_parts(const void *one, const void *other)
{
    const struct weighed_part *a = one;
    const struct weighed_part *b = other;

    return a->weight != b->weight ? NMT_COMPARE(b->weight, a->weight)
                                  : NMT_COMPARE(a->part.site_ref, b->part.site_ref);
}

static void weigh_parts(const struct draft *draft, bool is_growing,
                        const struct nmt_process_info *process)
{
    for (guint i = 0; i < draft->parts->len; i++) {
        struct weighed_part *weighed = &g_array_index(draft->parts, struct weighed_part, i);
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
static const struct weighed_part *
heaviest(const GArray *parts, char *(*key_of)(const struct weighed_part *weighed), double *share)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree double *weights = g_new0(double, parts->len);
    const struct weighed_part *all = (const void *)parts->data;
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

static char *function_of(const struct weighed_part *weighed)
{
    return g_strdup(weighed->frame.function);
}

static char *line_of(const struct weighed_part *weighed)
{
    return weighed->frame.function
               ? g_strdup_printf("%u %s", weighed->frame.line, weighed->frame.function)
               : NULL;
}

static char *type_of(const struct weighed_part *weighed)
{
    return g_strdup(weighed->part.type);
}

static char *class_of(const struct weighed_part *weighed)
{
    const char *type = weighed->part.type;

    return type && nmt_type_is_of_program(type) ? g_strdup(type) : NULL;
}

static void find_type(struct nmt_cause *cause, const GArray *parts)
{
    double share;
    const struct weighed_part *main = heaviest(parts, class_of, &share);

    if (share < 0.1)
        main = heaviest(parts, type_of, &share);
    bool is_mixed = share < 0.5 && main->part.type && nmt_type_is_only_size(main->part.type);
    cause->type = g_strdup(is_mixed ? "blocks of various sizes" : main->part.type);
    for (guint i = 0; i < parts->len; i++) {
        const struct nmt_part *part = &g_array_index(parts, struct weighed_part, i).part;

        if (is_mixed || g_strcmp0(part->type, main->part.type) == 0) {
            cause->count += part->count;
            if (!cause->holder && part->kind == cause->kind)
                cause->holder = g_strdup(part->holder);
        }
    }
}

static void find_basis(struct nmt_cause *cause, const struct nmt_snapshot *snapshot,
                       const GArray *parts)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    double seen = 0;
    double touched = 0;

    for (guint i = 0; i < parts->len; i++) {
        const struct weighed_part *weighed = &g_array_index(parts, struct weighed_part, i);
        const struct nmt_part *part = &weighed->part;
        const struct nmt_site_info *site = nmt_process_site(cause->process, part->site_ref);

        if (g_strcmp0(weighed->frame.function, cause->function) != 0)
            continue;
        seen += (double)(part->evidence ? part->evidence->seen_bytes
                                        : MIN(part->bytes, MAX(site->usage.resident,
                                                               nmt_usage_committed(&site->usage))));
        touched += site->kind == NMT_SITE_FAULT ? (double)part->bytes : 0;
        if (!g_hash_table_add(counted, GUINT_TO_POINTER(part->site_ref)))
            continue;
        cause->samples += part->evidence ? part->evidence->samples : site->samples;
        cause->candidates += part->evidence ? part->evidence->candidates : 0;
        if (cause->sites->len < MAX_SITES)
            g_array_append_val(cause->sites, part->site_ref);
    }
    double gained = (double)MAX(cause->growth, 0) * nmt_clock_seconds(snapshot->duration);
    cause->is_by_touch = 2 * touched > (double)cause->bytes;
    if (!cause->is_by_touch && !cause->process->sampling.gaps && seen >= 0.9 * (double)cause->bytes)
        cause->basis = NMT_BASIS_MEASURED;
    else
        cause->basis = 2 * MAX(seen, gained) >= (double)cause->bytes &&
                               !nmt_snapshot_has(snapshot, NMT_FIGURE_BLOCKS)
                           ? NMT_BASIS_SAMPLED
                           : NMT_BASIS_INFERRED;
}

static void find_function(struct nmt_cause *cause, const struct nmt_snapshot *snapshot,
                          const GArray *parts)
{
    double share;
    const struct weighed_part *main = heaviest(parts, function_of, &share);

    if (share < 0.5)
        return;
    const struct weighed_part *line = heaviest(parts, line_of, &share);
    if (g_strcmp0(line->frame.function, main->frame.function) == 0)
        main = line;
    cause->function = g_strdup(main->frame.function);
    cause->file = g_strdup(main->frame.file);
    cause->line = main->frame.line;
    cause->callee = g_strdup(main->frame.callee);
    find_basis(cause, snapshot, parts);
}

static bool is_worth_telling(const struct nmt_cause *cause)
{
    const struct nmt_process_info *process = cause->process;

    if (cause->is_growing)
        return true;
    /* A process that has stopped has no false alarms. */
    if (cause->kind == NMT_CAUSE_LOST)
        return process->exited || (cause->bytes >= LEAST_BYTES &&
                                   nmt_percent(process->census.lost_bytes, process->census.bytes) >=
                                       LEAST_LOST_PERCENT);
    return cause->bytes >= CLAMP(process->total.resident / 100, LEAST_BYTES, NMT_MIN_NOTABLE_BYTES);
}

double nmt_cause_weight(const struct nmt_cause *cause)
{
    return (double)cause->bytes + (cause->is_growing && !cause->process->exited
                                       ? (double)cause->growth * NMT_SECONDS_AHEAD
                                       : 0);
}

static void clear_cause(void *data)
{
    struct nmt_cause *cause = data;
    char *strings[] = {cause->function, cause->file,     cause->callee, cause->type,
                       cause->holder,   cause->evidence, cause->text,   cause->advice};

    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_array_unref(cause->sites);
}

static int compare_causes(const void *one, const void *other)
{
    const struct nmt_cause *a = one;
    const struct nmt_cause *b = other;
    int order = NMT_COMPARE(nmt_cause_weight(b), nmt_cause_weight(a));

    return order ? order : strcmp(a->text, b->text);
}

static void add_causes(GArray *causes, const struct nmt_snapshot *snapshot,
                       const struct nmt_process_info *process)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
    g_autoptr(GArray) parts = nmt_parts_of(snapshot, process);
    g_autoptr(GHashTable) drafts = draft_causes(process, parts, own);
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, drafts);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct draft *draft = value;
        struct nmt_slope slope = slope_of(draft, process);
        struct nmt_cause cause = {.process = process,
                                  .kind = kind_of(draft),
                                  .bytes = draft->bytes,
                                  .has_growth = draft->has_growth,
                                  .is_growing = slope.is_rising,
                                  .growth = llround(slope.bytes_per_second)};

        if (!is_worth_telling(&cause))
            continue;
        cause.sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        weigh_parts(draft, cause.is_growing, process);
        find_type(&cause, draft->parts);
        find_function(&cause, snapshot, draft->parts);
        nmt_cause_put_in_words(&cause, snapshot);
        g_array_append_val(causes, cause);
    }
}

GArray *nmt_causes(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process)
{
    GArray *causes = g_array_new(FALSE, FALSE, sizeof(struct nmt_cause));

    g_array_set_clear_func(causes, clear_cause);
    for (guint i = 0; i < (process ? 1 : snapshot->processes->len); i++) {
        add_causes(causes, snapshot, process ? process : snapshot->processes->pdata[i]);
        g_array_sort(causes, compare_causes);
        g_array_set_size(causes, MIN(causes->len, MAX_CAUSES));
    }
    return causes;
}
