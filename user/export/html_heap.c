#include "export/html_heap.h"

#include <math.h>

#include "snapshot/growth.h"

static void put_classes(struct nmt_html_table *row, const GArray *classes)
{
    struct nmt_html_table table = nmt_html_open(row, "classes");

    for (guint i = 0; classes && i < classes->len; i++) {
        const struct nmt_size_class *class = &g_array_index(classes, struct nmt_size_class, i);

        nmt_html_row(&table);
        nmt_html_number(&table, "size", class->size);
        nmt_html_number(&table, "blocks", class->blocks);
        nmt_html_number(&table, "freeResident", class->free_resident);
        nmt_html_flag(&table, "isRange", class->is_range);
    }
    nmt_html_close(&table);
}

static void put_allocators(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    size_t count;
    const struct nmt_heap_info *heaps = nmt_process_heaps(process, &count);
    struct nmt_html_table table = nmt_html_open(row, "heaps");

    for (size_t i = 0; i < count; i++) {
        const struct nmt_heap_info *heap = &heaps[i];

        nmt_html_row(&table);
        nmt_html_text(&table, "allocator", heap->allocator);
        nmt_html_text(&table, "state", nmt_heap_state_names[heap->state]);
        nmt_html_flag(&table, "hasFigures", nmt_heap_state_has_figures(heap->state));
        nmt_html_number(&table, "arenas", heap->arenas);
        nmt_html_number(&table, "inUse", nmt_heap_live_bytes(heap));
        nmt_html_number(&table, "freeResident", heap->free_resident);
        nmt_html_number(&table, "cached", heap->cached);
        put_classes(&table, heap->classes);
    }
    nmt_html_close(&table);
}

/* Its steps go from the variable, or whatever else starts the chain of pointers, to the type. */
static void put_identity(struct nmt_html_table *row, const struct nmt_census_group *group)
{
    const char *holder = group->holder ? group->holder : "(holders not known)";
    g_auto(GStrv) chain = g_strsplit(group->is_lost ? "(lost)" : holder, NMT_HOLDER_ARROW, 0);
    guint length = g_strv_length(chain);
    g_autofree const char **steps = g_memdup2(chain, (length + 1) * sizeof(*chain));

    steps[length] = group->type;
    nmt_html_texts(row, "steps", steps, length + 1);
    nmt_html_text(row, "type", group->type);
    nmt_html_flag(row, "isLost", group->is_lost);
}

static void put_growth(struct nmt_html_table *row, const struct nmt_census_group *group,
                       const struct nmt_census_info *census)
{
    struct nmt_growth_sum sum = {0};
    uint64_t sizes[NMT_MAX_MOMENTS];
    size_t count = MIN(group->history->len, NMT_MAX_MOMENTS);

    nmt_growth_add(&sum, group, 1);
    struct nmt_slope slope = count > 1 ? nmt_growth_slope(&sum, census) : (struct nmt_slope){0};
    nmt_html_signed(row, "growth", llround(slope.bytes_per_second));
    nmt_html_flag(row, "isGrowing", slope.is_rising);
    for (size_t i = 0; i < count; i++)
        sizes[i] = g_array_index(group->history, struct nmt_past_size, i).resident;
    nmt_html_numbers(row, "history", sizes, count);
}

/* One table for all groups, in their order, since one each would name its columns each time. */
static void put_group_sites(struct nmt_html_table *row, const GArray *groups)
{
    struct nmt_html_table table = nmt_html_open(row, "groupSites");

    for (guint i = 0; i < groups->len; i++) {
        const GArray *sites = g_array_index(groups, struct nmt_census_group, i).sites;

        for (guint k = 0; k < sites->len; k++) {
            const struct nmt_group_site *site = &g_array_index(sites, struct nmt_group_site, k);

            nmt_html_row(&table);
            nmt_html_number(&table, "siteRef", site->site_ref);
            nmt_html_number(&table, "estimate", site->estimate);
            nmt_html_number(&table, "inferred", site->inferred);
        }
    }
    nmt_html_close(&table);
}

static void put_groups(struct nmt_html_table *row, const struct nmt_census_info *census)
{
    struct nmt_html_table table = nmt_html_open(row, "groups");

    for (guint i = 0, first_site = 0; i < census->groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(census->groups, struct nmt_census_group, i);

        nmt_html_row(&table);
        put_identity(&table, group);
        nmt_html_number(&table, "bytes", group->bytes);
        nmt_html_number(&table, "count", group->count);
        nmt_html_number(&table, "resident", group->resident);
        nmt_html_number(&table, "indirectBytes", group->indirect_bytes);
        nmt_html_number(&table, "indirectCount", group->indirect_count);
        nmt_html_text(&table, "sample", group->sample);
        put_growth(&table, group, census);
        nmt_html_number(&table, "firstSite", first_site);
        nmt_html_number(&table, "siteCount", group->sites->len);
        first_site += group->sites->len;
    }
    nmt_html_close(&table);
    put_group_sites(row, census->groups);
}

static void put_moments(struct nmt_html_table *row, const GArray *moments)
{
    struct nmt_html_table table = nmt_html_open(row, "moments");

    for (guint i = 0; i < moments->len; i++) {
        const struct nmt_census_moment *moment =
            &g_array_index(moments, struct nmt_census_moment, i);

        nmt_html_row(&table);
        nmt_html_number(&table, "time", moment->time);
        nmt_html_flag(&table, "knowsLost", moment->knows_lost);
    }
    nmt_html_close(&table);
}

/* A table with one row, or with none if there was no census. */
void nmt_html_heap(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    const struct nmt_census_info *census = &process->census;

    put_allocators(row, process);
    struct nmt_html_table table = nmt_html_open(row, "censuses");
    if (census->is_taken) {
        nmt_html_row(&table);
        nmt_html_number(&table, "bytes", census->bytes);
        nmt_html_number(&table, "count", census->count);
        nmt_html_number(&table, "lostBytes", census->lost_bytes);
        nmt_html_number(&table, "lostCount", census->lost_count);
        nmt_html_flag(&table, "knowsLost", census->knows_lost);
        put_moments(&table, census->moments);
        put_groups(&table, census);
    }
    nmt_html_close(&table);
}

static void put_change(struct nmt_html_table *row, const char *column, uint64_t old, uint64_t new)
{
    nmt_html_signed(row, column, (int64_t)(new - old));
}

static void put_changed_groups(struct nmt_html_table *row, const GArray *changes)
{
    struct nmt_html_table table = nmt_html_open(row, "groups");

    for (guint i = 0; i < changes->len; i++) {
        const struct nmt_group_change *change = &g_array_index(changes, struct nmt_group_change, i);

        nmt_html_row(&table);
        put_identity(&table, nmt_group_changed(change));
        put_change(&table, "bytes", nmt_group_bytes(change->old), nmt_group_bytes(change->new));
        put_change(&table, "count", nmt_group_count(change->old), nmt_group_count(change->new));
        nmt_html_number(&table, "newBytes", nmt_group_bytes(change->new));
        nmt_html_number(&table, "newCount", nmt_group_count(change->new));
    }
    nmt_html_close(&table);
}

void nmt_html_heap_diff(struct nmt_html_table *row, const struct nmt_process_diff *process)
{
    struct nmt_html_table table = nmt_html_open(row, "censuses");

    if (process->groups) {
        const struct nmt_census_info *old = &process->sides[NMT_OLD]->census;
        const struct nmt_census_info *new = &process->sides[NMT_NEW]->census;

        nmt_html_row(&table);
        put_change(&table, "bytes", old->bytes, new->bytes);
        put_change(&table, "count", old->count, new->count);
        put_change(&table, "lostBytes", old->lost_bytes, new->lost_bytes);
        put_change(&table, "lostCount", old->lost_count, new->lost_count);
        nmt_html_flag(&table, "knowsLost", old->knows_lost && new->knows_lost);
        put_changed_groups(&table, process->groups);
    }
    nmt_html_close(&table);
}
