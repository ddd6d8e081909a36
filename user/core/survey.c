#include "core/survey.h"

#include <string.h>

#include "base/arithmetic.h"

#define OUTSIDE_KEY ""

struct series {
    uint64_t bytes[NMT_MAX_MOMENTS + 1];
    uint64_t first_count;
};

struct nmt_survey {
    GArray *moments;    /* struct nmt_census_moment */
    GHashTable *series; /* by holder and type */
};

struct nmt_survey *nmt_survey_new(void)
{
    struct nmt_survey *survey = g_new(struct nmt_survey, 1);

    *survey = (struct nmt_survey){g_array_new(FALSE, FALSE, sizeof(struct nmt_census_moment)),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return survey;
}

void nmt_survey_free(struct nmt_survey *survey)
{
    if (!survey)
        return;
    g_array_unref(survey->moments);
    g_hash_table_unref(survey->series);
    g_free(survey);
}

static uint64_t time_at(const struct nmt_survey *survey, guint index)
{
    return g_array_index(survey->moments, struct nmt_census_moment, index).time;
}

/* Forgets the moment whose neighbours are closest, and any group that was only there. */
static void thin(struct nmt_survey *survey)
{
    static const struct series empty;
    GHashTableIter iterator;
    guint least = 1;

    for (guint i = 2; i + 1 < survey->moments->len; i++)
        if (time_at(survey, i + 1) - time_at(survey, i - 1) <
            time_at(survey, least + 1) - time_at(survey, least - 1))
            least = i;
    g_array_remove_index(survey->moments, least);
    g_hash_table_iter_init(&iterator, survey->series);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        uint64_t *bytes = ((struct series *)value)->bytes;

        memmove(bytes + least, bytes + least + 1, (NMT_MAX_MOMENTS - least) * sizeof(*bytes));
        bytes[NMT_MAX_MOMENTS] = 0;
        if (memcmp(bytes, empty.bytes, sizeof(empty.bytes)) == 0)
            g_hash_table_iter_remove(&iterator);
    }
}

static char *key_of(const struct nmt_census_group *group, const struct nmt_census_info *info)
{
    return group == &info->outside
               ? g_strdup(OUTSIDE_KEY)
               : g_strdup_printf("%d%s\n%s", group->is_lost, group->holder ? group->holder : "",
                                 group->type);
}

static struct nmt_census_group *group_at(struct nmt_census_info *info, guint index)
{
    return index < info->groups->len ? &g_array_index(info->groups, struct nmt_census_group, index)
                                     : &info->outside;
}

static void remember(struct nmt_survey *survey, const struct nmt_census_group *group, char *key)
{
    struct series *series = g_hash_table_lookup(survey->series, key);

    if (series)
        g_free(key);
    else
        g_hash_table_insert(survey->series, key, series = g_new0(struct series, 1));
    series->bytes[survey->moments->len - 1] = group->resident;
    if (survey->moments->len == 1)
        series->first_count = group->count;
}

void nmt_survey_add(struct nmt_survey *survey, struct nmt_census *census, uint64_t trace_started)
{
    struct nmt_census_info *info = &census->info;
    struct nmt_census_moment moment = {nmt_excess(census->listed, trace_started), info->knows_lost,
                                       info->bytes};

    g_array_append_val(survey->moments, moment);
    for (guint i = 0; i <= info->groups->len; i++)
        remember(survey, group_at(info, i), key_of(group_at(info, i), info));
    if (survey->moments->len > NMT_MAX_MOMENTS)
        thin(survey);
    g_array_append_vals(info->moments, survey->moments->data, survey->moments->len);
    for (guint i = 0; i <= info->groups->len; i++) {
        struct nmt_census_group *group = group_at(info, i);
        g_autofree char *key = key_of(group, info);
        const struct series *series = g_hash_table_lookup(survey->series, key);

        if (!series)
            continue;
        g_array_append_vals(group->history, series->bytes, survey->moments->len);
        group->new_count = nmt_excess(group->count, series->first_count);
    }
}
