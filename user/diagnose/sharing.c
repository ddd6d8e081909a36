#include "diagnose/sharing.h"

#include "base/arithmetic.h"
#include "base/clock.h"

/* Any worker copies a few pages now and then. */
#define LEAST_GAIN (2 * NMT_MIB)
#define LEAST_WRITES 3

double nmt_sharing_anonymous_growth(const struct nmt_process_info *process)
{
    const struct nmt_sharing_info *sharing = &process->sharing;

    return sharing->watched ? ((double)sharing->anonymous - (double)sharing->first_anonymous) /
                                  nmt_clock_seconds(sharing->watched)
                            : 0;
}

/* What it shares counts with its parent, or else with the first of that parent's children. */
static bool yields_shared_pages(const struct nmt_snapshot *snapshot,
                                const struct nmt_process_info *process)
{
    bool is_earlier = true;

    for (guint i = 0; process->sharing.parent && i < snapshot->processes->len; i++) {
        const struct nmt_process_info *other = snapshot->processes->pdata[i];

        is_earlier &= other != process;
        if (!other->exited && (other->pid == process->sharing.parent ||
                               (is_earlier && other->sharing.parent == process->sharing.parent)))
            return true;
    }
    return false;
}

static void scale(struct nmt_part *part, double share)
{
    share = CLAMP(share, 0, 1);
    part->bytes = (uint64_t)((double)part->bytes * share);
    part->count = part->kind <= NMT_CAUSE_LIVE && share < 0.5
                      ? (uint64_t)((double)part->count * share)
                      : part->count;
}

/* A census says where each group's pages are. The other parts share what is left. */
static void leave_out_inherited(GArray *parts, const struct nmt_process_info *process, bool yields)
{
    const struct nmt_census_info *census = &process->census;
    uint64_t inherited = process->sharing.copied + (yields ? process->sharing.shared : 0);
    uint64_t anonymous = process->sharing.anonymous;

    for (guint i = 0; i <= census->groups->len; i++) {
        const struct nmt_census_group *group =
            i < census->groups->len ? &g_array_index(census->groups, struct nmt_census_group, i)
                                    : &census->outside;

        inherited = nmt_excess(inherited, group->copied + (yields ? group->shared : 0));
        anonymous = nmt_excess(anonymous, group->resident);
    }
    for (guint i = 0; i < parts->len; i++) {
        struct nmt_part *part = &g_array_index(parts, struct nmt_part, i);
        const struct nmt_census_group *group = part->group;

        if (group)
            scale(part, 1 - ((double)group->copied + (yields ? (double)group->shared : 0)) /
                                (double)MAX(group->resident, 1));
        else if (part->kind < NMT_CAUSE_SHARED && !(part->site_ref && part->kind == NMT_CAUSE_LIVE))
            scale(part, 1 - (double)inherited / (double)MAX(anonymous, 1));
    }
}

static void add_copies(GArray *parts, const struct nmt_sharing_info *sharing)
{
    const struct nmt_group_site *writers = (const void *)sharing->writers->data;
    uint64_t gain = sharing->watched ? nmt_excess(sharing->copied, sharing->first_copied) : 0;
    struct nmt_part rest = {.kind = NMT_CAUSE_COPIED,
                            .bytes = sharing->copied,
                            .has_growth = sharing->watched,
                            .is_rising = gain >= LEAST_GAIN,
                            .growth = (double)gain / nmt_clock_seconds(MAX(sharing->watched, 1))};
    double samples = 0;

    for (guint i = 0; i < sharing->writers->len; i++)
        samples += (double)writers[i].samples;
    for (guint i = 0; samples >= LEAST_WRITES && i < sharing->writers->len; i++) {
        struct nmt_part part = rest;

        part.bytes = (uint64_t)((double)gain * (double)writers[i].samples / samples);
        part.growth *= (double)writers[i].samples / samples;
        part.site_ref = writers[i].site_ref;
        part.evidence = &writers[i];
        g_array_append_val(parts, part);
    }
    if (samples >= LEAST_WRITES) {
        rest.bytes -= gain;
        rest.growth = 0;
    }
    g_array_append_val(parts, rest);
}

struct shares {
    double resident, proportional;
};

/* Anonymous shared memory has no path in a part. */
static void divide_mapped(GArray *parts, const struct nmt_process_info *process)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    for (guint i = 0; i < process->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(process->regions, struct nmt_region_info, i);
        const char *path =
            region->path && !g_str_has_prefix(region->path, "/dev/zero") ? region->path : "";

        if (!*path && region->kind != NMT_MAPPING_SHARED)
            continue;
        if (!g_hash_table_contains(by_path, path))
            g_hash_table_insert(by_path, (void *)path, g_new0(struct shares, 1));
        struct shares *shares = g_hash_table_lookup(by_path, path);
        shares->resident += (double)region->resident;
        shares->proportional += (double)region->proportional;
    }
    for (guint i = 0; i < parts->len; i++) {
        struct nmt_part *part = &g_array_index(parts, struct nmt_part, i);
        const struct shares *shares = g_hash_table_lookup(by_path, part->type ? part->type : "");

        if ((part->kind != NMT_CAUSE_SHARED && part->kind != NMT_CAUSE_CACHE) || !shares ||
            shares->resident < 1)
            continue;
        scale(part, shares->proportional / shares->resident);
        part->growth *= shares->proportional / shares->resident;
    }
}

void nmt_sharing_adjust(GArray *parts, const struct nmt_snapshot *snapshot,
                        const struct nmt_process_info *process, bool is_in_service)
{
    if (is_in_service)
        divide_mapped(parts, process);
    if (!process->sharing.parent)
        return;
    leave_out_inherited(parts, process, is_in_service && yields_shared_pages(snapshot, process));
    add_copies(parts, &process->sharing);
}
