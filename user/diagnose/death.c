#include "diagnose/death.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/review.h"

#define LEAST_UNPLACED_PERCENT 10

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

/* What a function took after the last census is taken to be more of what it had in that. */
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

        if (site->kind == NMT_SITE_MMAP || !late.bytes)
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

/* Of each category, the blocks that have no site; or after a census, all such that came since. */
static void add_unsited(const struct nmt_process_info *process, GArray *parts)
{
    g_autofree struct nmt_usage *sited = g_new0(struct nmt_usage, process->categories->len + 1);

    for (guint ref = 1; ref <= process->sites->len; ref++)
        nmt_usage_add(&sited[nmt_process_site(process, ref)->category],
                      &nmt_process_site(process, ref)->usage, +1);
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_usage *all = &nmt_process_category(process, i)->usage;
        struct nmt_part part = {.kind = NMT_CAUSE_LIVE,
                                .bytes = nmt_excess(all->malloc.bytes, sited[i].malloc.bytes),
                                .holder = nmt_process_category(process, i)->name};

        if (process->census.is_taken)
            part.bytes = nmt_excess(all->at_death.gained, sited[i].at_death.gained);
        else if (process->death.is_known)
            part.bytes = MIN(part.bytes, nmt_excess(all->at_death.bytes, sited[i].at_death.bytes));
        part.gained = MIN(part.bytes, nmt_excess(all->at_death.gained, sited[i].at_death.gained));
        g_array_append_vals(parts, &part, part.bytes > 0);
    }
}

/* Adds to the part that stands for a whole category, which it makes if there is none. */
static void add_to_row(GArray *parts, const char *name, struct nmt_death_usage late)
{
    struct nmt_part *row = NULL;

    for (guint i = 0; i < parts->len; i++) {
        struct nmt_part *part = part_at(parts, i);

        if (part->site_ref || part->group ||
            g_strcmp0(part->kind == NMT_CAUSE_MAPPING ? part->type : part->holder, name) != 0)
            continue;
        /* Its mappings' own gains are known better than the timeline's. */
        part->gained = part->kind == NMT_CAUSE_MAPPING ? 0 : part->gained;
        row = row ? row : part;
    }
    if (!row) {
        g_array_append_vals(parts, &(struct nmt_part){.kind = NMT_CAUSE_LIVE, .holder = name}, 1);
        row = part_at(parts, parts->len - 1);
    }
    row->bytes += late.bytes;
    row->gained = MIN(MAX(row->gained, late.gained), row->bytes);
}

/* A runtime's mappings go by the last reading or census, which lacks what came after it. */
static void add_late_mappings(const struct nmt_process_info *process, GArray *parts)
{
    g_autofree struct nmt_death_usage *late =
        g_new0(struct nmt_death_usage, process->categories->len + 1);
    g_autofree bool *has_part = g_new0(bool, process->sites->len + 1);

    for (guint i = 0; i < parts->len; i++)
        has_part[part_at(parts, i)->site_ref] |= part_at(parts, i)->is_at_death;
    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);
        const struct nmt_death_usage *death = &site->usage.at_death;
        bool goes_by_census = process->census.is_taken && site->origin != NMT_ORIGIN_RUNTIME;

        if (has_part[ref] || (site->kind != NMT_SITE_MMAP && process->census.is_taken))
            continue;
        late[site->category].bytes +=
            goes_by_census ? death->gained : nmt_excess(death->bytes, site->usage.resident);
        late[site->category].gained += death->gained;
    }
    for (guint i = 0; i < process->categories->len; i++)
        if (late[i].bytes || late[i].gained)
            add_to_row(parts, nmt_process_category(process, i)->name, late[i]);
}

/* A census, a runtime's figures or a recording's tables may be much older than the kill, and must
 * not pass for the whole story. */
static void add_unplaced(const struct nmt_process_info *process, GArray *parts)
{
    uint64_t rest = nmt_excess(process->kernel.rss, process->repeated);

    for (guint i = 0; i < parts->len; i++)
        if (part_at(parts, i)->kind != NMT_CAUSE_RETENTION)
            rest = nmt_excess(rest, part_at(parts, i)->bytes);
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);

        if (g_str_equal(category->name, "Code") ||
            g_str_equal(category->name, nmt_category_names[NMT_CATEGORY_ALLOCATOR]))
            rest = nmt_excess(rest, category->usage.resident);
    }
    struct nmt_part part = {.kind = NMT_CAUSE_LIVE,
                            .bytes = rest,
                            .gained = MIN(rest, process->death.unplaced),
                            .holder = NMT_UNPLACED_HOLDER};
    if (nmt_percent(rest, process->kernel.rss) >= LEAST_UNPLACED_PERCENT)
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
    add_unsited(process, parts);
    add_late_mappings(process, parts);
    add_unplaced(process, parts);
}
