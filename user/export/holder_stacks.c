#include "export/holder_stacks.h"

#include "export/exports.h"

#define MAX_STEPS 64

enum category {
    HELD,
    LOST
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

static void add_group(struct nmt_process_info *process, const struct nmt_census_group *group)
{
    g_auto(GStrv) steps = g_strsplit(group->is_lost  ? "(lost)"
                                     : group->holder ? group->holder
                                                     : "",
                                     NMT_HOLDER_ARROW, MAX_STEPS);
    struct nmt_site_info site = {.category = group->is_lost ? LOST : HELD,
                                 .usage.malloc = {.bytes = group->bytes, .count = group->count},
                                 .first_frame = process->stack_frames->len,
                                 .frame_count = g_strv_length(steps) + 1};

    add_frame(process, group->type);
    for (guint i = site.frame_count - 1; i-- > 0;)
        add_frame(process, steps[i]);
    g_array_append_val(process->sites, site);
}

static struct nmt_process_info *as_sites(const struct nmt_process_info *real)
{
    static const struct nmt_category_info categories[] = {
        [HELD] = {.name = "Held"}, [LOST] = {.name = "Lost"}};
    struct nmt_process_info *process = nmt_process_info_new();
    const char *source = "census";

    process->pid = real->pid;
    process->comm = real->comm;
    process->exited = real->exited;
    process->exact = real->census.knows_lost;
    g_array_append_vals(process->warnings, real->warnings->data, real->warnings->len);
    g_array_append_val(process->allocators, source);
    g_array_append_vals(process->categories, categories, G_N_ELEMENTS(categories));
    for (guint i = 0; i < real->census.groups->len; i++)
        add_group(process, &g_array_index(real->census.groups, struct nmt_census_group, i));
    return process;
}

/* It borrows strings from `real`. */
static struct nmt_snapshot *with_groups_as_sites(const struct nmt_snapshot *real)
{
    struct nmt_snapshot *snapshot = nmt_snapshot_narrow(real, 0);

    snapshot->figures = NMT_FIGURE_BLOCKS | NMT_FIGURE_SITES;
    g_ptr_array_set_size(snapshot->processes, 0);
    for (guint i = 0; i < real->processes->len; i++)
        g_ptr_array_add(snapshot->processes, as_sites(real->processes->pdata[i]));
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
