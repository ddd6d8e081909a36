#include "export/holder_stacks.h"

#include "base/arithmetic.h"
#include "export/exports.h"

#define MAX_STEPS 64

enum category {
    HELD,
    LOST,
    INFERRED_HELD,
    INFERRED_LOST,
    OF_RUNTIME
};

static bool shows_census(const struct nmt_snapshot *snapshot, enum nmt_weight weight)
{
    bool has_census = false;
    bool has_malloc = false;

    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        has_census |= process->census.is_taken;
        has_malloc |= nmt_export_has_malloc(snapshot, process);
    }
    return has_census &&
           (weight == NMT_WEIGHT_USUAL ||
            (!has_malloc && (weight == NMT_WEIGHT_MALLOC || weight == NMT_WEIGHT_COUNT)));
}

static void add_frame(struct nmt_process_info *process, const char *name)
{
    struct nmt_frame_info frame = {.function = nmt_snapshot_string(process->strings, name)};

    g_array_append_val(process->stack_frames, process->frames->len);
    g_array_append_val(process->frames, frame);
}

/* Its stack is the real one, whose frames have been copied. */
static uint64_t add_inferred(struct nmt_process_info *process, const struct nmt_process_info *real,
                             const struct nmt_census_group *group)
{
    uint64_t given = 0;

    for (guint i = 0; i < group->sites->len; i++) {
        const struct nmt_group_site *part = &g_array_index(group->sites, struct nmt_group_site, i);
        struct nmt_site_info site = *nmt_process_site(real, part->site_ref);
        uint64_t bytes = MIN(part->estimate, nmt_excess(group->bytes, given));
        uint64_t each = MAX(group->bytes / MAX(group->count, 1), 1);

        site.kind = NMT_SITE_MALLOC;
        site.category = group->is_lost ? INFERRED_LOST : INFERRED_HELD;
        site.usage = (struct nmt_usage){.malloc = {.bytes = bytes, .count = bytes / each}};
        g_array_append_val(process->sites, site);
        given += bytes;
    }
    return given;
}

static void add_group(struct nmt_process_info *process, const struct nmt_census_group *group,
                      uint64_t given)
{
    g_auto(GStrv) steps = g_strsplit(group->is_lost  ? "(lost)"
                                     : group->holder ? group->holder
                                                     : "",
                                     NMT_HOLDER_ARROW, MAX_STEPS);
    uint64_t each = MAX(group->bytes / MAX(group->count, 1), 1);
    struct nmt_site_info site = {.category = group->is_lost ? LOST : HELD,
                                 .usage.malloc = {.bytes = group->bytes - given,
                                                  .count = nmt_excess(group->count, given / each)},
                                 .first_frame = process->stack_frames->len,
                                 .frame_count = g_strv_length(steps) + 1};

    add_frame(process, group->type);
    for (guint i = site.frame_count - 1; i-- > 0;)
        add_frame(process, steps[i]);
    g_array_append_val(process->sites, site);
}

static void add_runtime_sites(struct nmt_process_info *process, const struct nmt_process_info *real)
{
    for (guint ref = 1; ref <= real->sites->len; ref++) {
        struct nmt_site_info site = *nmt_process_site(real, ref);

        if (!nmt_site_kind_is_of_runtime(site.kind))
            continue;
        site.category = OF_RUNTIME;
        site.usage =
            (struct nmt_usage){.malloc = {.bytes = site.inferred_bytes, .count = site.count}};
        g_array_append_val(process->sites, site);
    }
}

static struct nmt_process_info *as_sites(const struct nmt_process_info *real, bool is_sampled)
{
    static const struct nmt_category_info categories[] = {
        [HELD] = {.name = "Held"},
        [LOST] = {.name = "Lost"},
        [INFERRED_HELD] = {.name = "Held, site inferred"},
        [INFERRED_LOST] = {.name = "Lost, site inferred"},
        [OF_RUNTIME] = {.name = "Held by the runtime, as estimated"}};
    struct nmt_process_info *process = nmt_process_info_new();
    const char *source = "census";

    process->pid = real->pid;
    process->comm = real->comm;
    process->exited = real->exited;
    process->exact = real->census.knows_lost && !is_sampled;
    g_array_append_vals(process->warnings, real->warnings->data, real->warnings->len);
    g_array_append_val(process->allocators, source);
    g_array_append_vals(process->categories, categories, G_N_ELEMENTS(categories));
    add_runtime_sites(process, real);
    if (is_sampled || process->sites->len) {
        g_array_append_vals(process->modules, real->modules->data, real->modules->len);
        g_array_append_vals(process->frames, real->frames->data, real->frames->len);
        g_array_append_vals(process->stack_frames, real->stack_frames->data,
                            real->stack_frames->len);
    }
    for (guint i = 0; i < real->census.groups->len; i++) {
        const struct nmt_census_group *group =
            &g_array_index(real->census.groups, struct nmt_census_group, i);

        add_group(process, group, is_sampled ? add_inferred(process, real, group) : 0);
    }
    return process;
}

/* It borrows strings from `real`. */
static struct nmt_snapshot *with_groups_as_sites(const struct nmt_snapshot *real)
{
    struct nmt_snapshot *snapshot = nmt_snapshot_narrow(real, 0);

    snapshot->figures = NMT_FIGURE_BLOCKS | NMT_FIGURE_SITES;
    g_ptr_array_set_size(snapshot->processes, 0);
    for (guint i = 0; i < real->processes->len; i++)
        g_ptr_array_add(snapshot->processes, as_sites(real->processes->pdata[i],
                                                      nmt_snapshot_has(real, NMT_FIGURE_SAMPLES)));
    return snapshot;
}

void nmt_holder_stacks_report(nmt_report_writer *write, FILE *stream,
                              const struct nmt_snapshot *snapshot,
                              const struct nmt_report_options *options)
{
    struct nmt_snapshot *census =
        shows_census(snapshot, options->weight) ? with_groups_as_sites(snapshot) : NULL;

    write(stream, census ? census : snapshot, options);
    nmt_snapshot_free(census);
}

void nmt_holder_stacks_diff(nmt_diff_writer *write, FILE *stream, const struct nmt_diff *diff,
                            const struct nmt_report_options *options)
{
    if (!shows_census(diff->sides[NMT_OLD], options->weight) ||
        !shows_census(diff->sides[NMT_NEW], options->weight)) {
        write(stream, diff, options);
        return;
    }
    struct nmt_snapshot *old = with_groups_as_sites(diff->sides[NMT_OLD]);
    struct nmt_snapshot *new = with_groups_as_sites(diff->sides[NMT_NEW]);
    struct nmt_diff *changes = nmt_diff_new(old, new);

    write(stream, changes, options);
    nmt_diff_free(changes);
    nmt_snapshot_free(new);
    nmt_snapshot_free(old);
}
