#include "core/attribution.h"

#include "base/arithmetic.h"
#include "core/claims.h"

#define MAX_GROUP_SITES 200
/* A language may keep an object's parts up to this size where no probe sees them. */
#define UNSEEN_PART_BYTES 512
#define TOUCH_WEIGHT ((uint64_t)NMT_FAULT_SAMPLE_PERIOD * NMT_PAGE_SIZE)

/* The samples of one claim in one size class of one group. */
struct cell {
    struct nmt_claim *claim;
    uint32_t class;
    uint64_t count;
    uint64_t top_count; /* not held by other lost blocks */
    uint64_t asked;
    uint64_t weight;
};

struct attribution {
    struct nmt_census *census;
    const struct nmt_evidence *evidence;
    guint group_count;             /* with the outside, which is last */
    GHashTable *families;          /* struct nmt_family, by holder and type */
    struct nmt_family **family_of; /* by group */
    GHashTable *claims;            /* by the family's first group, and site */
    guint *first_group_of;         /* by group: the first of its family */
    GHashTable **cells;            /* by group, or NULL; by site and class */
    GHashTable *live;              /* counts, by nmt_sample_key */
};

static struct nmt_census_group *group_at(const struct attribution *attribution, guint index)
{
    struct nmt_census_info *info = &attribution->census->info;

    return index < info->groups->len ? &g_array_index(info->groups, struct nmt_census_group, index)
                                     : &info->outside;
}

static void free_family(void *family)
{
    g_ptr_array_unref(((struct nmt_family *)family)->claims);
    g_hash_table_unref(((struct nmt_family *)family)->under_root);
    g_free(family);
}

static char *family_key(const struct attribution *attribution, guint index, const char *holder)
{
    const struct nmt_census_group *group = group_at(attribution, index);

    return g_strdup_printf("%d%d%s\n%s", index + 1 == attribution->group_count, group->is_lost,
                           holder ? holder : "",
                           nmt_type_is_only_size(group->type) ? "" : group->type);
}

/* A new reference to the counts that the group shares with those of its type and root. */
static GHashTable *counts_under_root(const struct attribution *attribution, guint index,
                                     GHashTable *by_root)
{
    g_autofree char *root = nmt_holder_root(group_at(attribution, index)->holder);
    g_autofree char *key = family_key(attribution, index, root);
    GHashTable *counts = g_hash_table_lookup(by_root, key);

    if (counts)
        return g_hash_table_ref(counts);
    counts = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(by_root, g_steal_pointer(&key), counts);
    return counts;
}

static void find_families(const struct attribution *attribution)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_root = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < attribution->group_count; i++) {
        const struct nmt_census_group *group = group_at(attribution, i);
        char *key = family_key(attribution, i, group->holder);
        struct nmt_family *family = g_hash_table_lookup(attribution->families, key);

        if (family) {
            g_free(key);
        } else {
            family = g_new(struct nmt_family, 1);
            *family = (struct nmt_family){.claims = g_ptr_array_new(),
                                          .under_root = counts_under_root(attribution, i, by_root),
                                          .is_lost = group->is_lost};
            g_hash_table_insert(attribution->families, key, family);
            g_hash_table_insert(firsts, family, GUINT_TO_POINTER(i));
        }
        family->new_count += group->new_count;
        for (unsigned class = 0; class < NMT_CENSUS_CLASSES; class ++)
            family->class_bytes[class] += attribution->census->class_bytes[i][class];
        attribution->family_of[i] = family;
        attribution->first_group_of[i] = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, family));
    }
}

static struct nmt_claim *claim_of(const struct attribution *attribution, guint group,
                                  const struct nmt_block *sample, bool is_touch)
{
    void *key = GSIZE_TO_POINTER((uint64_t)attribution->first_group_of[group] << 32 | sample->site);
    struct nmt_claim *claim = g_hash_table_lookup(attribution->claims, key);

    if (!claim) {
        claim = g_new(struct nmt_claim, 1);
        *claim = (struct nmt_claim){.family = attribution->family_of[group],
                                    .site = sample->site,
                                    .is_of_touches = is_touch,
                                    .least_size = UINT64_MAX};
        g_hash_table_insert(attribution->claims, key, claim);
        g_ptr_array_add(attribution->family_of[group]->claims, claim);
    }
    return claim;
}

static struct cell *cell_of(const struct attribution *attribution, guint group,
                            struct nmt_claim *claim, uint64_t size)
{
    void *key = nmt_sample_key(claim->site, size);

    if (!attribution->cells[group])
        attribution->cells[group] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct cell *cell = g_hash_table_lookup(attribution->cells[group], key);
    if (!cell) {
        cell = g_new(struct cell, 1);
        *cell = (struct cell){.claim = claim, .class = nmt_census_class_of(size)};
        g_hash_table_insert(attribution->cells[group], key, cell);
    }
    return cell;
}

static void count_in(GHashTable *counts, void *key)
{
    g_hash_table_insert(counts, key,
                        GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key)) + 1));
}

/* A block that is older than the census, and still live, is the one that the census saw there. */
static void add_sample(const struct attribution *attribution, const struct nmt_block *sample,
                       bool is_touch)
{
    struct nmt_census_info *info = &attribution->census->info;
    struct nmt_census_place place = nmt_census_place_of(attribution->census, sample->address);
    bool is_traced = !attribution->evidence->samples;

    if (sample->born >= attribution->census->started)
        return;
    info->traced_count += is_traced;
    if (place.group == NMT_NO_BLOCK || (place.group == NMT_CENSUS_OUTSIDE && !is_touch))
        return;
    guint group = MIN(place.group, attribution->group_count - 1);
    struct nmt_claim *claim = claim_of(attribution, group, sample, is_touch);
    struct cell *cell = cell_of(attribution, group, claim, place.size);
    unsigned asked_class = nmt_census_class_of(sample->size);
    void *key = nmt_sample_key(sample->site, sample->size);
    uint64_t weight = is_touch ? TOUCH_WEIGHT : place.resident;

    info->traced_listed += is_traced;
    group_at(attribution, group)->traced_bytes += is_traced ? sample->size : 0;
    if (!is_traced) {
        count_in(attribution->live, key);
        count_in(claim->family->under_root, key);
    }
    claim->count++;
    claim->has_top |= !place.is_indirect;
    claim->weight += weight;
    claim->least_size = MIN(claim->least_size, place.size);
    claim->most_size = MAX(claim->most_size, place.size);
    claim->asked_classes[asked_class / 64] |= UINT64_C(1) << asked_class % 64;
    cell->count++;
    cell->top_count += !place.is_indirect;
    cell->asked += sample->size;
    cell->weight += weight;
}

/* An object's birth says more than its block's, which may have been kept on a free list since. */
static void add_block(const struct nmt_block *sample, void *data)
{
    const struct attribution *attribution = data;
    const struct nmt_samples *samples = attribution->evidence->samples;

    if (samples && nmt_blocks_count(samples->births)) {
        struct nmt_census_place place = nmt_census_place_of(attribution->census, sample->address);

        if (nmt_samples_last_birth(samples, &place))
            return;
    }
    add_sample(attribution, sample, false);
}

static void add_touch(const struct nmt_block *sample, void *attribution)
{
    add_sample(attribution, sample, true);
}

static void add_birth(const struct nmt_block *birth, void *data)
{
    const struct attribution *attribution = data;
    const struct nmt_samples *samples = attribution->evidence->samples;
    struct nmt_census_place place = nmt_census_place_of(attribution->census, birth->address);

    if (nmt_samples_last_birth(samples, &place) != birth ||
        birth->born >= attribution->census->started)
        return;
    add_sample(attribution, birth, false);
    claim_of(attribution, place.group, birth, false)->is_of_births = true;
}

/* The site's counts, over the size classes that the claim's samples asked for. */
static uint64_t sum_in(GHashTable *counts, const struct nmt_claim *claim, uint32_t site)
{
    uint64_t count = 0;

    for (unsigned class = 0; class < NMT_CENSUS_CLASSES; class ++)
        if (claim->asked_classes[class / 64] >> class % 64 & 1)
            count += GPOINTER_TO_SIZE(g_hash_table_lookup(
                counts, GSIZE_TO_POINTER((uint64_t)site * NMT_CENSUS_CLASSES + class)));
    return count;
}

static uint64_t count_samples(const struct attribution *attribution, const struct nmt_claim *claim,
                              uint32_t site)
{
    const struct nmt_samples *samples = attribution->evidence->samples;

    return samples ? sum_in(attribution->live, claim, site) + sum_in(samples->deaths, claim, site)
                   : 0;
}

static void count_candidates(G_GNUC_UNUSED void *key, void *value, void *data)
{
    const struct attribution *attribution = data;
    struct nmt_claim *claim = value;
    uint64_t own = count_samples(attribution, claim, claim->site);

    claim->candidates = MAX(own, claim->count);
    claim->other_candidates = count_samples(attribution, claim, claim->site ^ NMT_SAMPLE_LINGERS);
    if (attribution->evidence->samples)
        claim->under_root = sum_in(claim->family->under_root, claim, claim->site);
}

static void judge(G_GNUC_UNUSED void *key, void *family, void *evidence)
{
    nmt_claims_judge(family, evidence);
}

/* One group's sites while they are being shared out. */
struct sharing {
    struct nmt_census_group *group;
    GHashTable *indices; /* by site */
    bool is_traced;
};

static struct nmt_group_site *site_of(const struct sharing *sharing, const struct nmt_claim *claim)
{
    GArray *sites = sharing->group->sites;
    uint32_t id = claim->site & ~NMT_SAMPLE_LINGERS;
    void *index = NULL;

    if (!g_hash_table_lookup_extended(sharing->indices, GUINT_TO_POINTER(id), NULL, &index)) {
        struct nmt_group_site site = {.site_ref = id};

        index = GUINT_TO_POINTER(sites->len);
        g_hash_table_insert(sharing->indices, GUINT_TO_POINTER(id), index);
        g_array_append_val(sites, site);
    }
    struct nmt_group_site *site =
        &g_array_index(sites, struct nmt_group_site, GPOINTER_TO_UINT(index));
    site->samples = MAX(site->samples, claim->count);
    site->candidates = MAX(site->candidates, claim->candidates + claim->other_candidates);
    return site;
}

/* A call says more than the first touch of a page does. Returns whether the class had either. */
static bool share_by_cells(const struct sharing *sharing, const GPtrArray *cells, uint64_t bytes)
{
    uint64_t weights[2] = {0};
    uint64_t examples[2] = {0};
    bool is_enough = false;

    for (guint i = 0; cells && i < cells->len; i++) {
        const struct cell *cell = cells->pdata[i];

        weights[cell->claim->is_of_touches] += cell->weight;
        examples[cell->claim->is_of_touches] += cell->claim->count;
        is_enough |= cell->claim->speaks_for_all;
    }
    is_enough |= examples[false] + examples[true] >= NMT_LEAST_EXAMPLES;
    bool by_touches = !examples[false];
    for (guint i = 0; cells && i < cells->len; i++) {
        const struct cell *cell = cells->pdata[i];

        if (cell->claim->is_of_touches != by_touches)
            continue;
        struct nmt_group_site *site = site_of(sharing, cell->claim);
        uint64_t whole = is_enough ? bytes : MIN(weights[by_touches], bytes);
        uint64_t part =
            (uint64_t)((double)whole * (double)cell->weight / (double)MAX(weights[by_touches], 1));

        site->bytes += sharing->is_traced ? cell->asked : 0;
        site->seen_bytes += cell->weight;
        site->top_samples += cell->top_count;
        site->estimate += part;
        site->inferred += sharing->is_traced ? nmt_excess(part, cell->weight) : part;
    }
    return cells;
}

/* Whoever made an object is taken to have made its small parts. */
static bool share_by_births(const struct sharing *sharing, const GPtrArray *cells, uint64_t bytes)
{
    uint64_t count = 0;

    for (guint i = 0; i < cells->len; i++)
        count += ((const struct cell *)cells->pdata[i])->count;
    for (guint i = 0; count >= NMT_LEAST_EXAMPLES && i < cells->len; i++) {
        const struct cell *cell = cells->pdata[i];
        struct nmt_group_site *site = site_of(sharing, cell->claim);
        uint64_t part = (uint64_t)((double)bytes * (double)cell->count / (double)count);

        site->estimate += part;
        site->inferred += part;
    }
    return count >= NMT_LEAST_EXAMPLES;
}

static bool spans(const struct nmt_claim *claim, unsigned class)
{
    return claim->spanned_most && class >= nmt_census_class_of(claim->spanned_least) &&
           class <= nmt_census_class_of(claim->spanned_most);
}

static void share_by_range(const struct sharing *sharing, const GPtrArray *claims, unsigned class,
                           uint64_t bytes)
{
    double weight = 0;

    for (guint i = 0; i < claims->len; i++)
        if (spans(claims->pdata[i], class))
            weight += (double)((const struct nmt_claim *)claims->pdata[i])->weight;
    for (guint i = 0; weight > 0 && i < claims->len; i++) {
        const struct nmt_claim *claim = claims->pdata[i];
        uint64_t part = (uint64_t)((double)bytes * (double)claim->weight / weight);

        if (!spans(claim, class))
            continue;
        struct nmt_group_site *site = site_of(sharing, claim);
        site->estimate += part;
        site->inferred += part;
        site->top_samples = MAX(site->top_samples, claim->has_top);
    }
}

static int compare_sites(const void *one, const void *other)
{
    const struct nmt_group_site *a = one;
    const struct nmt_group_site *b = other;

    return a->estimate == b->estimate ? NMT_COMPARE(a->site_ref, b->site_ref)
                                      : NMT_COMPARE(b->estimate, a->estimate);
}

static void share_out(const struct attribution *attribution, guint index)
{
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) cells =
        attribution->cells[index] ? g_hash_table_get_values(attribution->cells[index]) : NULL;
    struct sharing sharing = {group_at(attribution, index), indices,
                              !attribution->evidence->samples};
    GPtrArray *by_class[NMT_CENSUS_CLASSES] = {0};
    g_autoptr(GPtrArray) births = g_ptr_array_new();

    for (const GList *next = cells; next; next = next->next) {
        struct cell *cell = next->data;

        if (!cell->claim->is_believed)
            continue;
        if (!by_class[cell->class])
            by_class[cell->class] = g_ptr_array_new();
        g_ptr_array_add(by_class[cell->class], cell);
        if (cell->claim->is_of_births)
            g_ptr_array_add(births, cell);
    }
    for (unsigned class = 0; class < NMT_CENSUS_CLASSES; class ++) {
        uint64_t bytes = attribution->census->class_bytes[index][class];

        /* Memory without blocks has no shapes, so samples speak only for what is new in it. */
        if (index + 1 == attribution->group_count && sharing.group->history->len)
            bytes = nmt_excess(
                bytes, g_array_index(sharing.group->history, struct nmt_past_size, 0).resident);
        if (!share_by_cells(&sharing, by_class[class], bytes) && bytes &&
            (class > nmt_census_class_of(UNSEEN_PART_BYTES) ||
             !share_by_births(&sharing, births, bytes)))
            share_by_range(&sharing, attribution->family_of[index]->claims, class, bytes);
        g_clear_pointer(&by_class[class], g_ptr_array_unref);
    }
    g_array_sort(sharing.group->sites, compare_sites);
    g_array_set_size(sharing.group->sites, MIN(sharing.group->sites->len, MAX_GROUP_SITES));
    g_clear_pointer(&attribution->cells[index], g_hash_table_unref);
}

void nmt_attribute(struct nmt_census *census, const struct nmt_evidence *evidence)
{
    guint count = census->info.groups->len + 1;
    g_autoptr(GHashTable) families =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_family);
    g_autoptr(GHashTable) claims = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    g_autofree struct nmt_family **family_of = g_new0(struct nmt_family *, count);
    g_autofree guint *first_group_of = g_new0(guint, count);
    g_autofree GHashTable **cells = g_new0(GHashTable *, count);
    struct attribution attribution = {census, evidence,       count, families, family_of,
                                      claims, first_group_of, cells, live};

    census->info.traced_count = census->info.traced_listed = 0;
    for (guint i = 0; i < count; i++) {
        group_at(&attribution, i)->traced_bytes = 0;
        g_array_set_size(group_at(&attribution, i)->sites, 0);
    }
    find_families(&attribution);
    nmt_blocks_each(evidence->blocks, add_block, &attribution);
    if (evidence->samples) {
        nmt_blocks_each(evidence->samples->touches, add_touch, &attribution);
        nmt_blocks_each(evidence->samples->births, add_birth, &attribution);
    }
    g_hash_table_foreach(claims, count_candidates, &attribution);
    g_hash_table_foreach(families, judge, (void *)evidence);
    for (guint i = 0; i < count; i++)
        share_out(&attribution, i);
}
