#include "diagnose/drafts.h"

#include <string.h>

#include "base/arithmetic.h"

/* In bytes an hour. Below this, what is reachable comes and goes in any healthy process. */
#define LEAST_GROWTH (4.0 * NMT_MIB)
#define LEAST_LOST_GROWTH (0.25 * NMT_MIB)
#define LEAST_LOST_SAMPLES 3
#define MOST_DIP 0.25

static void free_draft(void *data)
{
    g_array_unref(((struct nmt_draft *)data)->parts);
    g_free(data);
}

/* Takes over `key`. */
static void add_part(GHashTable *drafts, char *key, const struct nmt_weighed_part *weighed)
{
    const struct nmt_part *part = &weighed->part;
    struct nmt_draft *draft = g_hash_table_lookup(drafts, key);

    if (draft) {
        g_free(key);
    } else {
        g_hash_table_insert(drafts, key, draft = g_new0(struct nmt_draft, 1));
        draft->parts = g_array_new(FALSE, FALSE, sizeof(*weighed));
    }
    g_array_append_vals(draft->parts, weighed, 1);
    draft->bytes += part->bytes;
    draft->gained += part->gained;
    draft->kind_bytes[part->kind] += part->bytes + 1;
    if (part->group && part->group->history->len > 1) {
        nmt_growth_add(&draft->sum, part->group, part->growth_share);
        draft->has_history = true;
    }
    /* Chance can put a small sample or two among lost blocks. */
    draft->has_new_lost |=
        part->kind == NMT_CAUSE_LOST && part->evidence &&
        (part->evidence->samples >= LEAST_LOST_SAMPLES || part->evidence->seen_bytes >= NMT_MIB);
    draft->has_growth |= part->has_growth || draft->has_history;
    draft->growth += part->growth;
    draft->rising_growth += part->is_rising ? part->growth : 0;
}

enum nmt_cause_kind nmt_draft_kind(const struct nmt_draft *draft)
{
    enum nmt_cause_kind most = 0;

    for (enum nmt_cause_kind kind = 1; kind < NMT_CAUSE_KIND_COUNT; kind++)
        if (draft->kind_bytes[kind] > draft->kind_bytes[most])
            most = kind;
    return most;
}

/* A few censuses cannot show an uneven rise to be steady, but other evidence can. */
static struct nmt_slope slope_of_history(const struct nmt_draft *draft,
                                         const struct nmt_census_info *census, struct nmt_slope rss)
{
    bool is_still_losing = draft->has_new_lost && draft->bytes >= NMT_MIB;
    struct nmt_growth_sum sum = draft->sum;

    /* Nothing that is lost comes back, so a dip is a stray pointer's doing. */
    for (guint i = 1; is_still_losing && i < census->moments->len; i++)
        if (sum.bytes[i] > sum.bytes[i - 1] * (1 - MOST_DIP))
            sum.bytes[i] = MAX(sum.bytes[i], sum.bytes[i - 1]);
    struct nmt_slope slope = nmt_growth_slope(&sum, census);
    double gain = nmt_growth_unbroken_gain(&sum, census);
    slope.is_rising |=
        (gain > 0 && is_still_losing) ||
        (gain >= NMT_MIB && rss.is_rising && 2 * rss.bytes_per_second >= slope.bytes_per_second);
    return slope;
}

struct nmt_slope nmt_draft_slope(const struct nmt_draft *draft,
                                 const struct nmt_process_info *process, struct nmt_slope rss)
{
    struct nmt_slope slope =
        draft->has_history ? slope_of_history(draft, &process->census, rss) : (struct nmt_slope){0};
    double rising = draft->rising_growth + (slope.is_rising ? slope.bytes_per_second : 0);
    double growth = CLAMP(slope.bytes_per_second + draft->growth, -1e15, 1e15);

    return (struct nmt_slope){
        growth,
        2 * rising > growth &&
            growth * NMT_SECONDS_AHEAD >=
                (nmt_draft_kind(draft) == NMT_CAUSE_LOST ? LEAST_LOST_GROWTH : LEAST_GROWTH)};
}

/* A stack, a mapping or a thread holds much that has nothing else in common. */
static bool has_variable(const struct nmt_part *part)
{
    g_autofree char *root = nmt_holder_root(part->holder);

    return part->kind == NMT_CAUSE_HELD && part->holder && !strchr(root, ' ');
}

static char *key_by_place(const struct nmt_part *part)
{
    g_autofree char *root = nmt_holder_root(part->holder);
    bool is_by_type = !part->holder && part->type && !nmt_type_is_only_size(part->type);

    /* The members of one variable are one holder. */
    if (part->kind == NMT_CAUSE_HELD && !strchr(root, ' '))
        root[part->group && part->group->root_length ? MIN(part->group->root_length, strlen(root))
                                                     : strcspn(root, "[.")] = '\0';
    return g_strdup_printf("%d in %s", part->kind, is_by_type ? part->type : root);
}

static char *key_by_source(const struct nmt_weighed_part *weighed)
{
    return weighed->frame.function && weighed->part.kind != NMT_CAUSE_COPIED
               ? g_strdup_printf("%d from %s", weighed->part.kind, weighed->frame.function)
               : key_by_place(&weighed->part);
}

/* For the parts of one source: the variable that holds most of them, its function, or NULL. */
static char *key_of_growing(const struct nmt_draft *draft)
{
    const struct nmt_weighed_part *parts = (const void *)draft->parts->data;
    const struct nmt_part *largest = &parts->part;
    uint64_t bytes = 0;

    for (guint i = 1; i < draft->parts->len; i++)
        largest = parts[i].part.bytes > largest->bytes ? &parts[i].part : largest;
    g_autofree char *root = nmt_holder_root(largest->holder);
    for (guint i = 0; has_variable(largest) && i < draft->parts->len; i++) {
        g_autofree char *other = nmt_holder_root(parts[i].part.holder);

        bytes += g_str_equal(root, other) ? parts[i].part.bytes : 0;
    }
    if (3 * bytes > 2 * draft->bytes)
        return g_strconcat("growing in ", root, NULL);
    return parts->frame.function ? g_strconcat("growing from ", parts->frame.function, NULL) : NULL;
}

/* What grows is kept apart from what stands still, even under one holder. */
GHashTable *nmt_drafts_of(const struct nmt_process_info *process, const GArray *parts,
                          nmt_own_code_t *own, struct nmt_slope rss)
{
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_draft);
    GHashTable *drafts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_draft);
    GHashTableIter iterator;

    for (guint i = 0; i < parts->len; i++) {
        struct nmt_weighed_part weighed = {.part = g_array_index(parts, struct nmt_part, i)};

        weighed.frame = nmt_own_frame_of(own, nmt_process_site(process, weighed.part.site_ref));
        add_part(sources, key_by_source(&weighed), &weighed);
    }
    g_hash_table_iter_init(&iterator, sources);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct nmt_draft *draft = value;
        g_autofree char *growing =
            nmt_draft_slope(draft, process, rss).is_rising ? key_of_growing(draft) : NULL;

        for (guint i = 0; i < draft->parts->len; i++) {
            const struct nmt_weighed_part *weighed =
                &g_array_index(draft->parts, struct nmt_weighed_part, i);

            add_part(drafts,
                     growing && weighed->part.kind <= NMT_CAUSE_LIVE ? g_strdup(growing)
                     : has_variable(&weighed->part)                  ? key_by_place(&weighed->part)
                                                                     : key_by_source(weighed),
                     weighed);
        }
    }
    return drafts;
}
