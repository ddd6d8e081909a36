#include "snapshot/growth.h"

#include <math.h>

#include "base/arithmetic.h"
#include "base/clock.h"

/* With only two censuses, a gain is believed from this size on, if the whole heap shows it too. */
#define LEAST_SINGLE_GAIN NMT_MIB
#define MOST_FALLS 0.1
#define LEAST_HALF 0.1

void nmt_growth_add(struct nmt_growth_sum *sum, const struct nmt_census_group *group, double share)
{
    for (guint i = 0; i < group->history->len; i++)
        sum->bytes[i] +=
            share * (double)g_array_index(group->history, struct nmt_past_size, i).resident;
    sum->has_lost |= group->is_lost;
}

struct nmt_slope nmt_growth_slope(const struct nmt_growth_sum *sum,
                                  const struct nmt_census_info *census)
{
    const struct nmt_census_moment *moments = (const void *)census->moments->data;
    struct nmt_point points[NMT_MAX_SLOPE_POINTS] = {0};
    size_t count = 0;

    for (guint i = 0; i < census->moments->len; i++)
        if (moments[i].knows_lost || !sum->has_lost)
            points[count++] = (struct nmt_point){nmt_clock_seconds(moments[i].time), sum->bytes[i]};

    struct nmt_slope slope = nmt_slope_of(points, count);
    double gain = count ? points[count - 1].bytes - points[0].bytes : 0;
    if (count == 2)
        slope.is_rising = gain >= LEAST_SINGLE_GAIN &&
                          (double)census->bytes - (double)moments[0].bytes >= gain / 2;
    /* The figures may come from a file. */
    slope.bytes_per_second = CLAMP(slope.bytes_per_second, -1e15, 1e15);
    return slope;
}

double nmt_growth_unbroken_gain(const struct nmt_growth_sum *sum,
                                const struct nmt_census_info *census)
{
    guint count = census->moments->len;
    double falls = 0;

    if (count < 3)
        return 0;
    double gain = sum->bytes[count - 1] - sum->bytes[0];
    double early = sum->bytes[count / 2] - sum->bytes[0];
    for (guint i = 1; i < count; i++)
        falls += MAX(sum->bytes[i - 1] - sum->bytes[i], 0);
    return falls <= gain * MOST_FALLS && MIN(early, gain - early) >= gain * LEAST_HALF ? gain : 0;
}

double nmt_growth_share(const struct nmt_census_group *group, const struct nmt_group_site *site)
{
    double seen = 0;
    double given = 0;

    for (guint i = 0; i < group->sites->len; i++) {
        seen += (double)g_array_index(group->sites, struct nmt_group_site, i).seen_bytes;
        given += (double)g_array_index(group->sites, struct nmt_group_site, i).estimate;
    }
    return seen > 0 ? (double)site->seen_bytes / seen : (double)site->estimate / MAX(given, 1);
}

static void give_group(struct nmt_process_info *process, const struct nmt_census_group *group,
                       struct nmt_growth_sum **sums)
{
    for (guint i = 0; i < group->sites->len; i++) {
        const struct nmt_group_site *part = &g_array_index(group->sites, struct nmt_group_site, i);
        struct nmt_site_info *site =
            &g_array_index(process->sites, struct nmt_site_info, part->site_ref - 1);

        site->inferred_bytes += part->inferred;
        site->inferred_samples = MAX(site->inferred_samples, part->samples);
        if (!group->history->len)
            continue;
        if (!sums[part->site_ref])
            sums[part->site_ref] = g_new0(struct nmt_growth_sum, 1);
        nmt_growth_add(sums[part->site_ref], group, nmt_growth_share(group, part));
    }
}

void nmt_growth_give_to_sites(struct nmt_process_info *process)
{
    const struct nmt_census_info *census = &process->census;
    g_autofree struct nmt_growth_sum **sums =
        g_new0(struct nmt_growth_sum *, process->sites->len + 1);

    for (guint i = 0; i < census->groups->len; i++)
        give_group(process, &g_array_index(census->groups, struct nmt_census_group, i), sums);
    give_group(process, &census->outside, sums);
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        struct nmt_site_info *site = &g_array_index(process->sites, struct nmt_site_info, ref - 1);

        if (!sums[ref])
            continue;
        struct nmt_slope slope = nmt_growth_slope(sums[ref], census);
        site->growth = llround(slope.bytes_per_second);
        site->trend = slope.is_rising ? NMT_TREND_GROWING : NMT_TREND_FILLED;
        g_free(sums[ref]);
    }
}
