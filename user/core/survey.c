#include "core/survey.h"

#include <string.h>

#include "base/arithmetic.h"

#define OUTSIDE_KEY ""
/* The share of its bytes that a holder must lose at once. */
#define LEAST_MOVE 0.1

struct series {
    uint64_t bytes[NMT_MAX_MOMENTS + 1];
    uint64_t first_count;
    char *type; /* NULL for lost blocks and for the outside, which no other holder can take */
};

struct nmt_survey {
    GArray *moments;    /* struct nmt_census_moment */
    GHashTable *series; /* by holder and type */
};

static void free_series(void *series)
{
    g_free(((struct series *)series)->type);
    g_free(series);
}

struct nmt_survey *nmt_survey_new(void)
{
    struct nmt_survey *survey = g_new(struct nmt_survey, 1);

    *survey =
        (struct nmt_survey){g_array_new(FALSE, FALSE, sizeof(struct nmt_census_moment)),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_series)};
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
    if (!series->type && !group->is_lost)
        series->type = g_strdup(group->type);
    series->bytes[survey->moments->len - 1] = group->resident;
    if (survey->moments->len == 1)
        series->first_count = group->count;
}

/* What the holders of one type have given up at once, and what the others have gained. */
struct exchange {
    double past[NMT_MAX_MOMENTS];
    double past_count;
    double gains;
};

static void take_past(struct exchange *exchange, struct series *series, guint now, double share)
{
    for (guint i = 0; i < now; i++) {
        uint64_t part = (uint64_t)(share * (double)series->bytes[i]);

        exchange->past[i] += (double)part;
        series->bytes[i] -= MIN(part, series->bytes[i]);
    }
    exchange->past_count += share * (double)series->first_count;
    series->first_count = (uint64_t)((1 - share) * (double)series->first_count);
}

/*
 * Where several chains reach the same blocks, a busy process's shortest differs from one census to
 * the next. The blocks' past goes with them, or their new holder would seem to have grown.
 */
static void follow_moves(const struct nmt_survey *survey)
{
    g_autoptr(GHashTable) exchanges = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GList) all = g_hash_table_get_values(survey->series);
    guint now = survey->moments->len - 1;

    for (const GList *next = all; next; next = next->next) {
        const struct series *series = next->data;

        if (!series->type || series->bytes[now] <= series->bytes[now - 1])
            continue;
        if (!g_hash_table_contains(exchanges, series->type))
            g_hash_table_insert(exchanges, series->type, g_new0(struct exchange, 1));
        ((struct exchange *)g_hash_table_lookup(exchanges, series->type))->gains +=
            (double)(series->bytes[now] - series->bytes[now - 1]);
    }
    for (const GList *next = all; next; next = next->next) {
        struct series *series = next->data;
        struct exchange *exchange =
            series->type ? g_hash_table_lookup(exchanges, series->type) : NULL;
        double before = (double)series->bytes[now - 1];
        double fall = before - (double)series->bytes[now];

        if (exchange && fall > before * LEAST_MOVE)
            take_past(exchange, series, now,
                      CLAMP(exchange->gains - exchange->past[now - 1], 0, fall) / before);
    }
    for (const GList *next = all; next; next = next->next) {
        struct series *series = next->data;
        const struct exchange *exchange =
            series->type ? g_hash_table_lookup(exchanges, series->type) : NULL;
        double gain = (double)series->bytes[now] - (double)series->bytes[now - 1];

        if (!exchange || gain <= 0)
            continue;
        for (guint i = 0; i < now; i++)
            series->bytes[i] += (uint64_t)(exchange->past[i] * gain / exchange->gains);
        series->first_count += (uint64_t)(exchange->past_count * gain / exchange->gains);
    }
}

void nmt_survey_add(struct nmt_survey *survey, struct nmt_census *census, uint64_t trace_started)
{
    struct nmt_census_info *info = &census->info;
    struct nmt_census_moment moment = {nmt_excess(census->listed, trace_started), info->knows_lost,
                                       info->bytes};

    g_array_append_val(survey->moments, moment);
    for (guint i = 0; i <= info->groups->len; i++)
        remember(survey, group_at(info, i), key_of(group_at(info, i), info));
    if (survey->moments->len > 1)
        follow_moves(survey);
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
