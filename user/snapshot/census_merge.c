#include "snapshot/census_merge.h"

#include "base/arithmetic.h"
#include "snapshot/census_diff.h"

static struct nmt_group_site *site_at(const GArray *sites, guint index)
{
    return &g_array_index(sites, struct nmt_group_site, index);
}

static int compare_refs(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_group_site *)one)->site_ref,
                       ((const struct nmt_group_site *)other)->site_ref);
}

static int compare_estimates(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_group_site *)other)->estimate,
                       ((const struct nmt_group_site *)one)->estimate);
}

static void merge_sites(GArray *sites)
{
    guint count = 0;

    g_array_sort(sites, compare_refs);
    for (guint i = 0; i < sites->len; i++) {
        const struct nmt_group_site *site = site_at(sites, i);

        if (!count || site_at(sites, count - 1)->site_ref != site->site_ref) {
            *site_at(sites, count++) = *site;
            continue;
        }
        struct nmt_group_site *sum = site_at(sites, count - 1);
        sum->bytes += site->bytes;
        sum->estimate += site->estimate;
        sum->inferred += site->inferred;
        sum->samples += site->samples;
        sum->seen_bytes += site->seen_bytes;
        sum->top_samples += site->top_samples;
        /* Both counted the same ones: all that the site was seen to allocate. */
        sum->candidates = MAX(MAX(sum->candidates, site->candidates), sum->samples);
    }
    g_array_sort(g_array_set_size(sites, count), compare_estimates);
}

static void add_group(struct nmt_census_group *sum, const struct nmt_census_group *group)
{
    sum->bytes += group->bytes;
    sum->count += group->count;
    sum->indirect_bytes += group->indirect_bytes;
    sum->indirect_count += group->indirect_count;
    sum->traced_bytes += group->traced_bytes;
    sum->resident += group->resident;
    sum->new_count += group->new_count;
    sum->shared += group->shared;
    sum->copied += group->copied;
    sum->sample = sum->sample ? sum->sample : group->sample;
    g_array_append_vals(sum->sites, group->sites->data, group->sites->len);
    if (sum->history->len != group->history->len)
        g_array_set_size(sum->history, 0);
    for (guint i = 0; i < sum->history->len; i++)
        g_array_index(sum->history, struct nmt_past_size, i).resident +=
            g_array_index(group->history, struct nmt_past_size, i).resident;
}

static int compare_sizes(const void *one, const void *other)
{
    return NMT_COMPARE(((const struct nmt_census_group *)other)->bytes,
                       ((const struct nmt_census_group *)one)->bytes);
}

void nmt_census_merge_alike(struct nmt_census_info *census)
{
    struct nmt_census_group *groups = (void *)census->groups->data;
    g_autoptr(GHashTable) firsts = g_hash_table_new(nmt_census_group_hash, nmt_census_group_equal);
    guint count = 0;

    for (guint i = 0; i < census->groups->len; i++) {
        struct nmt_census_group *first = g_hash_table_lookup(firsts, &groups[i]);

        if (first) {
            add_group(first, &groups[i]);
            nmt_schema_clear(&nmt_census_group_schema, &groups[i]);
        } else {
            groups[count] = groups[i];
            g_hash_table_add(firsts, &groups[count++]);
        }
    }
    for (guint i = 0; i < count; i++)
        merge_sites(groups[i].sites);
    g_array_sort(g_array_set_size(census->groups, count), compare_sizes);
}
