#include "diagnose/death.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/review.h"

#define LEAST_UNPLACED_PERCENT 5

static struct nmt_part *part_at(const GArray *parts, guint index)
{
    return &g_array_index(parts, struct nmt_part, index);
}

static uint64_t gain_of_group(const struct nmt_process_info *process,
                              const struct nmt_census_group *group)
{
    for (guint i = 0; i < group->history->len; i++)
        if (g_array_index(process->census.moments, struct nmt_census_moment, i).time >=
            process->death.since)
            return nmt_excess(group->resident,
                              g_array_index(group->history, struct nmt_past_size, i).resident);
    return 0;
}

/* For the parts that no event follows. */
static void estimate_gains(const struct nmt_process_info *process, const GArray *parts)
{
    double seconds = nmt_clock_seconds(nmt_excess(process->death.time, process->death.since));

    for (guint i = 0; i < parts->len; i++) {
        struct nmt_part *part = part_at(parts, i);
        double gain = part->group ? part->growth_share * (double)gain_of_group(process, part->group)
                      : part->is_rising ? part->growth * seconds
                                        : 0;

        part->gained =
            MIN(part->is_at_death ? part->gained : (uint64_t)CLAMP(gain, 0, 1e18), part->bytes);
    }
}

static const char *function_of(const struct nmt_process_info *process, const struct nmt_part *part,
                               nmt_own_code_t *own)
{
    return nmt_own_frame_of(own, nmt_process_site(process, part->site_ref)).function;
}

/* What a function touched after the last census is taken to be more of what it had in that. */
static void add_since_census(const struct nmt_process_info *process, GArray *parts,
                             nmt_own_code_t *own)
{
    g_autoptr(GHashTable) largest = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < parts->len; i++) {
        const char *function = function_of(process, part_at(parts, i), own);
        guint ref = function ? GPOINTER_TO_UINT(g_hash_table_lookup(largest, function)) : 0;

        if (function && part_at(parts, i)->group &&
            (!ref || part_at(parts, i)->bytes > part_at(parts, ref - 1)->bytes))
            g_hash_table_insert(largest, (void *)function, GUINT_TO_POINTER(i + 1));
    }
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);
        struct nmt_part late = {.kind = NMT_CAUSE_LIVE,
                                .bytes = site->usage.at_death.gained,
                                .gained = site->usage.at_death.gained,
                                .site_ref = ref};

        if (site->kind != NMT_SITE_FAULT || !late.bytes)
            continue;
        const char *function = function_of(process, &late, own);
        guint like = function ? GPOINTER_TO_UINT(g_hash_table_lookup(largest, function)) : 0;
        if (like) {
            late.kind = part_at(parts, like - 1)->kind;
            late.type = part_at(parts, like - 1)->type;
            late.holder = part_at(parts, like - 1)->holder;
        }
        g_array_append_val(parts, late);
    }
}

/* Blocks without a site, and what came late to the mappings that go by their last reading. */
static void add_rest_of_rows(const struct nmt_process_info *process, GArray *parts)
{
    g_autofree struct nmt_usage *sited = g_new0(struct nmt_usage, process->categories->len + 1);
    g_autofree struct nmt_death_usage *late =
        g_new0(struct nmt_death_usage, process->categories->len + 1);
    g_autofree bool *has_part = g_new0(bool, process->sites->len + 1);

    for (guint i = 0; i < parts->len; i++)
        has_part[part_at(parts, i)->site_ref] |= part_at(parts, i)->is_at_death;
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);

        nmt_usage_add(&sited[site->category], &site->usage, +1);
        if (has_part[ref] || (site->kind != NMT_SITE_MMAP && process->census.is_taken))
            continue;
        uint64_t unread = nmt_excess(site->usage.at_death.bytes, site->usage.resident);
        late[site->category].bytes += unread;
        late[site->category].gained += MIN(unread, site->usage.at_death.gained);
    }
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_usage *all = &nmt_process_category(process, i)->usage;
        uint64_t blocks =
            process->census.is_taken ? 0 : nmt_excess(all->malloc.bytes, sited[i].malloc.bytes);

        if (process->death.is_known)
            blocks = MIN(blocks, nmt_excess(all->at_death.bytes, sited[i].at_death.bytes));
        struct nmt_part part = {
            .kind = NMT_CAUSE_LIVE,
            .bytes = blocks + late[i].bytes,
            .gained = MIN(blocks, nmt_excess(all->at_death.gained, sited[i].at_death.gained)) +
                      late[i].gained,
            .holder = nmt_process_category(process, i)->name};
        g_array_append_vals(parts, &part, part.bytes > 0);
    }
}

static void add_unplaced(const struct nmt_process_info *process, GArray *parts)
{
    struct nmt_part part = {.kind = NMT_CAUSE_LIVE,
                            .bytes = process->death.unplaced,
                            .gained = process->death.unplaced,
                            .holder = nmt_category_names[NMT_CATEGORY_SINCE_READING]};

    /* Tables from before the kill must not pass for the whole story. */
    if (!process->death.is_known) {
        part.bytes = process->kernel.rss;
        for (guint i = 0; i < parts->len; i++)
            part.bytes = nmt_excess(part.bytes, part_at(parts, i)->bytes);
        part.bytes = 2 * part.bytes > process->kernel.rss ? part.bytes : 0;
    }
    if (nmt_percent(part.bytes, process->kernel.rss) >= LEAST_UNPLACED_PERCENT)
        g_array_append_val(parts, part);
}

void nmt_death_revise(const struct nmt_process_info *process, GArray *parts, nmt_own_code_t *own)
{
    if (!process->oom_killed)
        return;
    if (process->death.is_known)
        estimate_gains(process, parts);
    if (process->census.is_taken)
        add_since_census(process, parts, own);
    add_rest_of_rows(process, parts);
    add_unplaced(process, parts);
}
