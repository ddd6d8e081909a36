#include "snapshot/census_diff.h"

#include "base/arithmetic.h"

guint nmt_census_group_hash(const void *data)
{
    const struct nmt_census_group *group = data;

    return g_str_hash(group->type) * 31 + (group->holder ? g_str_hash(group->holder) : 0);
}

gboolean nmt_census_group_equal(const void *one, const void *other)
{
    const struct nmt_census_group *a = one;
    const struct nmt_census_group *b = other;

    return a->is_lost == b->is_lost && g_str_equal(a->type, b->type) &&
           g_strcmp0(a->holder, b->holder) == 0;
}

static int compare_gains(const void *one, const void *other)
{
    return NMT_COMPARE(nmt_group_gain(other), nmt_group_gain(one));
}

GArray *nmt_census_diff(const struct nmt_census_info *old, const struct nmt_census_info *new)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct nmt_group_change));
    g_autoptr(GHashTable) unmatched =
        g_hash_table_new(nmt_census_group_hash, nmt_census_group_equal);

    for (guint i = 0; i < old->groups->len; i++)
        g_hash_table_add(unmatched, &g_array_index(old->groups, struct nmt_census_group, i));
    for (guint i = 0; i < new->groups->len; i++) {
        struct nmt_group_change change = {
            .new = &g_array_index(new->groups, struct nmt_census_group, i)};

        change.old = g_hash_table_lookup(unmatched, change.new);
        g_hash_table_remove(unmatched, change.new);
        if (nmt_group_gain(&change) || nmt_group_count(change.old) != nmt_group_count(change.new))
            g_array_append_val(changes, change);
    }
    for (guint i = 0; i < old->groups->len; i++) {
        struct nmt_group_change change = {
            .old = &g_array_index(old->groups, struct nmt_census_group, i)};

        if (g_hash_table_contains(unmatched, change.old))
            g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_gains);
    return changes;
}
