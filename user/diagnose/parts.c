#include "diagnose/parts.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/adviser.h"
#include "diagnose/retention.h"
#include "diagnose/review.h"
#include "snapshot/growth.h"
#include "snapshot/staleness.h"
#include "snapshot/views.h"

#define TIMELINE_POINTS 32
#define LEAST_NET_SHARE 0.25
#define ROUNDING 1e-9
#define LEAST_FREE_PERCENT 10

struct gathering {
    const struct nmt_snapshot *snapshot;
    const struct nmt_process_info *process;
    GArray *parts;
    double net_share;
    /* Of the anonymous mappings that have parts of their own. */
    uint64_t mapped_bytes;
    double mapped_growth;
};

static void add(const struct gathering *gathering, struct nmt_part part)
{
    if (part.bytes || part.growth_share > 0)
        g_array_append_val(gathering->parts, part);
}

static bool is_row(const char *name, enum nmt_category category)
{
    return g_str_equal(name, nmt_category_names[category]);
}

/* Of one category, or of all for NULL. */
static struct nmt_slope timeline_slope(const struct nmt_process_info *process, const char *category,
                                       bool of_reserved)
{
    const struct nmt_timeline *timeline = &process->timeline;
    guint count = MIN(timeline->intervals->len, TIMELINE_POINTS);
    struct nmt_point points[TIMELINE_POINTS] = {0};

    for (guint i = 0; count > 1 && i < count; i++) {
        const struct nmt_interval_info *interval = nmt_timeline_interval(
            timeline, (guint)((uint64_t)i * (timeline->intervals->len - 1) / (count - 1)));

        points[i].seconds = nmt_clock_seconds(interval->end);
        for (uint32_t k = 0; k < interval->row_count; k++) {
            const struct nmt_group_info *row = nmt_interval_row(timeline, interval, k);

            if (!category || g_str_equal(row->name, category))
                points[i].bytes +=
                    (double)(of_reserved ? nmt_usage_reserved(&row->usage) : row->usage.resident);
        }
    }
    return nmt_slope_of(points, count);
}

struct nmt_slope nmt_resident_slope(const struct nmt_process_info *process)
{
    return timeline_slope(process, NULL, false);
}

/* A part that has a category's growth, as its timeline shows it. */
static struct nmt_part growing_as(const struct gathering *gathering, const char *category)
{
    struct nmt_slope slope = timeline_slope(gathering->process, category, false);

    return (struct nmt_part){.has_growth = gathering->process->timeline.intervals->len > 1,
                             .is_rising = slope.is_rising,
                             .growth = slope.bytes_per_second};
}

double nmt_net_share(const struct nmt_process_info *process)
{
    uint64_t gained = process->total.malloc.bytes;

    for (guint i = 0; process->has_start && gained && i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);
        double freed = (double)nmt_excess(category->resident_at_start, category->usage.resident);

        /* Where the heap is not read, any new block lowers that row. */
        if (is_row(category->name, NMT_CATEGORY_BEFORE_ATTACH) && process->heaps->len &&
            nmt_heap_state_has_figures(((const struct nmt_heap_info *)process->heaps->data)->state))
            return freed < (1 - LEAST_NET_SHARE) * (double)gained ? 1 - freed / (double)gained : 0;
    }
    return 1;
}

/* Address space that is not touched costs nothing. */
static void take_growth(const struct gathering *gathering, struct nmt_part *part, double share)
{
    const struct nmt_site_info *site = nmt_process_site(gathering->process, part->site_ref);
    uint64_t committed = nmt_usage_committed(&site->usage);

    if (site->kind == NMT_SITE_MALLOC)
        share *= gathering->net_share;
    if (site->usage.resident < committed / 2 && !nmt_process_is_stale(gathering->process))
        share *= (double)site->usage.resident / (double)committed;
    part->has_growth = true;
    part->growth = (double)site->growth * share;
    part->is_rising = site->trend == NMT_TREND_GROWING && share > 0;
}

/* Of a lost structure, it is the block at the top that nobody freed. */
static bool is_culprit(const struct nmt_census_group *group, const struct nmt_group_site *site)
{
    return !group->indirect_count || site->top_samples;
}

static void add_group(const struct gathering *gathering, const struct nmt_census_group *group,
                      struct nmt_part whole)
{
    const struct nmt_group_site *sites = (const void *)group->sites->data;
    double tops = 0;
    double estimates = 0;
    double shares = 0;

    for (guint i = 0; i < group->sites->len; i++) {
        tops += is_culprit(group, &sites[i]) ? (double)sites[i].estimate : 0;
        shares += is_culprit(group, &sites[i]) ? nmt_growth_share(group, &sites[i]) : 0;
        estimates += (double)sites[i].estimate;
    }
    double direct = (double)nmt_excess(group->bytes, group->indirect_bytes);
    double given = MIN(group->indirect_count && direct > 0
                           ? MAX(estimates, tops * (double)group->bytes / direct)
                           : estimates,
                       (double)whole.bytes);
    struct nmt_part rest = whole;

    for (guint i = 0; tops > 0 && i < group->sites->len; i++) {
        const struct nmt_site_info *site = nmt_process_site(gathering->process, sites[i].site_ref);
        double fraction = given * (double)sites[i].estimate / tops / (double)MAX(whole.bytes, 1);
        struct nmt_part part = whole;

        if (!is_culprit(group, &sites[i]))
            continue;
        part.bytes = (uint64_t)(fraction * (double)whole.bytes + 0.5);
        part.count = (uint64_t)(fraction * (double)whole.count + 0.5);
        part.site_ref = sites[i].site_ref;
        part.evidence = &sites[i];
        /* Samples that were too few to speak for the other blocks do not for their growth. */
        part.growth_share *=
            gathering->process->sampling.gaps && sites[i].estimate <= sites[i].seen_bytes ? fraction
            : shares > 0 ? nmt_growth_share(group, &sites[i]) / shares
                         : 0;
        if (!group->history->len && site->usage.malloc.bytes)
            take_growth(gathering, &part,
                        MIN((double)sites[i].bytes / (double)site->usage.malloc.bytes, 1));
        add(gathering, part);
        rest.bytes = nmt_excess(rest.bytes, part.bytes);
        rest.count = nmt_excess(rest.count, part.count);
        rest.growth_share -= part.growth_share;
    }
    rest.growth_share = rest.growth_share > ROUNDING ? rest.growth_share : 0;
    add(gathering, rest);
}

/* NMT_CAUSE_KIND_COUNT for a row whose mappings are no cause, or are one in another way. */
static enum nmt_cause_kind kind_of_row(const char *name)
{
    for (enum nmt_category fixed = 1; fixed < NMT_CATEGORY_FIXED_COUNT; fixed++)
        if (is_row(name, fixed) && fixed != NMT_CATEGORY_UNKNOWN_CODE &&
            fixed != NMT_CATEGORY_OTHER_MODULES)
            return NMT_CAUSE_KIND_COUNT;
    /* Loaded binaries have the second name where a runtime needs the first for its own code. */
    if (g_str_equal(name, "Code") || g_str_equal(name, "Native Libraries"))
        return NMT_CAUSE_KIND_COUNT;
    if (g_str_equal(name, "Mapped File"))
        return NMT_CAUSE_CACHE;
    return g_str_equal(name, "Shared Memory") ? NMT_CAUSE_SHARED : NMT_CAUSE_MAPPING;
}

static bool keeps_mapping(const struct nmt_process_info *process,
                          const struct nmt_region_info *region)
{
    const struct nmt_site_info *site = nmt_process_site(process, region->site_ref);

    return site && site->kind == NMT_SITE_MMAP && site->trend == NMT_TREND_GROWING &&
           site->origin != NMT_ORIGIN_RUNTIME && !region->path &&
           kind_of_row(nmt_process_category(process, site->category)->name) == NMT_CAUSE_MAPPING;
}

/* The kernel puts each mapping just below the last, so a site's older ones lie above its new. */
static void add_old_mappings(const struct gathering *gathering, struct nmt_part *unclaimed)
{
    const struct nmt_process_info *process = gathering->process;

    for (guint i = 1; i < process->regions->len; i++) {
        const struct nmt_region_info *old =
            &g_array_index(process->regions, struct nmt_region_info, i);
        const struct nmt_region_info *new = old - 1;
        uint64_t bytes = MIN(old->resident, unclaimed->bytes);

        if (old->site_ref || old->path || new->end != old->start || !keeps_mapping(process, new))
            continue;
        add(gathering, (struct nmt_part){.kind = NMT_CAUSE_MAPPING,
                                         .bytes = bytes,
                                         .site_ref = new->site_ref,
                                         .is_by_neighbour = true});
        unclaimed->bytes -= bytes;
    }
}

static void add_census(const struct gathering *gathering)
{
    const struct nmt_census_info *census = &gathering->process->census;
    const struct nmt_census_group *outside = &census->outside;
    struct nmt_growth_sum sum = {0};

    for (guint i = 0; i < census->groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(census->groups, struct nmt_census_group, i);
        bool is_held = group->holder && *group->holder != '(';

        add_group(gathering, group,
                  (struct nmt_part){.kind = group->is_lost ? NMT_CAUSE_LOST
                                            : is_held      ? NMT_CAUSE_HELD
                                                           : NMT_CAUSE_LIVE,
                                    .bytes = group->resident,
                                    .count = nmt_excess(group->count, group->indirect_count),
                                    .type = group->type,
                                    .holder = group->holder,
                                    .group = group,
                                    .growth_share = group->history->len > 0});
    }
    nmt_growth_add(&sum, outside, 1);
    double growth = nmt_growth_slope(&sum, census).bytes_per_second;
    double share = growth > 0 ? 1 - gathering->mapped_growth / growth : 1;
    struct nmt_part whole = {.kind = NMT_CAUSE_MAPPING,
                             .bytes = nmt_excess(outside->resident, gathering->mapped_bytes),
                             .group = outside,
                             .growth_share = share < LEAST_NET_SHARE ? 0 : MIN(share, 1)};
    add_old_mappings(gathering, &whole);
    if (whole.growth_share > 0)
        add_group(gathering, outside, whole);
    else
        add(gathering, whole);
}

static void add_mapping(struct gathering *gathering, struct nmt_part part)
{
    add(gathering, part);
    if (part.kind == NMT_CAUSE_MAPPING) {
        gathering->mapped_bytes += part.bytes;
        gathering->mapped_growth += MAX(part.growth, 0);
    }
}

static void add_runtime_site(const struct gathering *gathering, uint32_t ref, bool has_growth)
{
    const struct nmt_site_info *site = nmt_process_site(gathering->process, ref);
    bool is_rising = site->trend == NMT_TREND_GROWING;

    add(gathering,
        (struct nmt_part){.kind = site->kind == NMT_SITE_TASKS ? NMT_CAUSE_THREADS : NMT_CAUSE_HELD,
                          .bytes = MAX(site->inferred_bytes, is_rising),
                          .count = site->count,
                          .site_ref = ref,
                          .type = site->type,
                          .has_growth = has_growth || is_rising || site->growth,
                          .is_rising = is_rising,
                          .growth = (double)site->growth});
}

static bool is_accounted_for(const struct nmt_process_info *process, const char *category)
{
    for (guint i = 0; i < process->sections->len; i++)
        if (nmt_adviser_at(process, i)->accounts_for &&
            nmt_adviser_at(process, i)->accounts_for(process, category))
            return true;
    return false;
}

static void add_sites(struct gathering *gathering)
{
    const struct nmt_process_info *process = gathering->process;
    bool is_stale = nmt_process_is_stale(process) || !process->kernel.known;
    struct nmt_watch_summary watch = nmt_advisers_summarise(process);

    g_free(watch.grounds);
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);
        if (nmt_site_kind_is_of_runtime(site->kind)) {
            add_runtime_site(gathering, ref, watch.knows_growth);
            continue;
        }
        enum nmt_cause_kind kind = kind_of_row(nmt_process_category(process, site->category)->name);
        struct nmt_part part = {.kind = NMT_CAUSE_LIVE,
                                .bytes = is_stale ? nmt_usage_committed(&site->usage)
                                                  : site->usage.resident,
                                .count = site->usage.malloc.count,
                                .site_ref = ref};

        take_growth(gathering, &part, 1);
        /* Blocks that came after the last reading are not in it. */
        if (site->kind == NMT_SITE_MALLOC && part.bytes >= site->usage.malloc.bytes / 2)
            part.bytes = site->usage.malloc.bytes;
        if (process->death.is_known) {
            part.bytes = site->usage.at_death.bytes;
            part.gained = site->usage.at_death.gained;
            part.is_at_death = true;
        }
        if (site->kind == NMT_SITE_MMAP && kind == NMT_CAUSE_MAPPING &&
            site->origin != NMT_ORIGIN_RUNTIME) {
            part.kind = kind;
            add_mapping(gathering, part);
        } else if (!process->census.is_taken &&
                   (site->kind == NMT_SITE_MALLOC ||
                    (site->kind == NMT_SITE_FAULT && kind == NMT_CAUSE_MAPPING &&
                     site->origin != NMT_ORIGIN_RUNTIME))) {
            add(gathering, part);
        }
    }
}

/* Files, shared memory, and anonymous memory that a rule or a runtime names and no site has. */
static void add_regions(struct gathering *gathering)
{
    const struct nmt_process_info *process = gathering->process;
    g_autofree struct nmt_part *rows = g_new0(struct nmt_part, process->categories->len + 1);

    for (guint i = 0; i < process->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(process->regions, struct nmt_region_info, i);
        const struct nmt_category_info *category = nmt_process_category(process, region->category);
        const struct nmt_site_info *site = nmt_process_site(process, region->site_ref);
        enum nmt_cause_kind kind = kind_of_row(category->name);
        bool is_of_runtime = site && site->origin == NMT_ORIGIN_RUNTIME;

        if (kind == NMT_CAUSE_KIND_COUNT || (kind == NMT_CAUSE_MAPPING && site && !is_of_runtime) ||
            is_accounted_for(process, category->name))
            continue;
        if (!rows[region->category].bytes) {
            rows[region->category] = growing_as(gathering, category->name);
            /* What is shared or in a file has its size already, and only comes into view. */
            rows[region->category].is_rising &=
                kind == NMT_CAUSE_MAPPING ||
                timeline_slope(process, category->name, true).is_rising;
            rows[region->category].bytes = MAX(category->usage.resident, 1);
        }
        struct nmt_part part = rows[region->category];
        part.growth *= MIN((double)region->resident / (double)part.bytes, 1);
        part.kind = kind;
        part.bytes = nmt_excess(region->resident, region->malloc_bytes);
        part.site_ref = is_of_runtime ? 0 : region->site_ref;
        part.type = kind == NMT_CAUSE_MAPPING                                     ? category->name
                    : region->path && g_str_has_prefix(region->path, "/dev/zero") ? NULL
                                                                                  : region->path;
        add_mapping(gathering, part);
    }
}

static void add_threads(const struct gathering *gathering)
{
    const struct nmt_process_info *process = gathering->process;
    struct nmt_part part = growing_as(gathering, nmt_category_names[NMT_CATEGORY_THREAD]);
    uint64_t most = 0;

    part.kind = NMT_CAUSE_THREADS;
    for (guint i = 0; i < process->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(process->regions, struct nmt_region_info, i);
        const struct nmt_site_info *site = nmt_process_site(process, region->site_ref);

        if (region->kind != NMT_MAPPING_STACK)
            continue;
        part.count++;
        part.bytes += region->resident;
        if (site && site->usage.resident > most) {
            most = site->usage.resident;
            part.site_ref = region->site_ref;
        }
    }
    if (part.bytes >= NMT_MIN_NOTABLE_BYTES)
        add(gathering, part);
}

static void add_retention(const struct gathering *gathering)
{
    const struct nmt_process_info *process = gathering->process;
    struct nmt_part part = growing_as(gathering, nmt_category_names[NMT_CATEGORY_ALLOCATOR]);
    uint64_t least = MAX(NMT_MIN_NOTABLE_BYTES, process->total.resident / 100 * LEAST_FREE_PERCENT);
    size_t count;
    const struct nmt_heap_info *heaps = nmt_process_heaps(process, &count);

    part.kind = NMT_CAUSE_RETENTION;
    for (size_t i = 0; i < count; i++) {
        part.bytes = heaps[i].free_resident;
        part.type = heaps[i].allocator;
        if (part.bytes >= least) {
            add(gathering, part);
            part.growth = 0;
            part.is_rising = false;
        }
    }
    /* Unless every block was seen, the Allocator row also holds live blocks. */
    if (count || !process->exact || !process->allocators->len)
        return;
    part.bytes = nmt_retention_of(process).free;
    part.type = nmt_retention_allocator(process);
    if (part.bytes >= least)
        add(gathering, part);
}

static void add_unseen(const struct gathering *gathering, enum nmt_category row)
{
    struct nmt_part part = growing_as(gathering, nmt_category_names[row]);

    part.kind = NMT_CAUSE_LIVE;
    part.bytes = nmt_process_fixed_usage(gathering->process, row)->resident;
    part.holder = nmt_category_names[row];
    add(gathering, part);
}

GArray *nmt_parts_of(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process)
{
    struct gathering gathering = {snapshot, process,
                                  g_array_new(FALSE, FALSE, sizeof(struct nmt_part)),
                                  .net_share = nmt_net_share(process)};
    /* After an OOM kill, leaving out the rows of an old reading would blame whatever is left. */
    bool has_rows = !nmt_process_is_stale(process) || process->oom_killed;

    add_sites(&gathering);
    if (!nmt_process_is_stale(process))
        add_retention(&gathering);
    if (has_rows) {
        add_regions(&gathering);
        add_threads(&gathering);
        for (guint i = 0; i < process->sections->len; i++)
            if (nmt_adviser_at(process, i)->add_parts)
                nmt_adviser_at(process, i)->add_parts(process, gathering.parts);
    }
    if (process->census.is_taken) {
        add_census(&gathering);
    } else if (has_rows) {
        add_unseen(&gathering, NMT_CATEGORY_BEFORE_ATTACH);
        add_unseen(&gathering, NMT_CATEGORY_HEAP);
    }
    return gathering.parts;
}
