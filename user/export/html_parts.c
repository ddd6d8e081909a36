#include "export/html_parts.h"

void nmt_html_heading(struct nmt_html_table *root, const struct nmt_snapshot *const *snapshots,
                      size_t count, const struct nmt_report_options *options)
{
    struct nmt_html_table table = nmt_html_open(root, "snapshots");

    for (size_t i = 0; i < count; i++) {
        nmt_html_row(&table);
        nmt_html_text(&table, "level", nmt_snapshot_level_name(snapshots[i]));
        nmt_html_flag(&table, "hasHistory", nmt_snapshot_has(snapshots[i], NMT_FIGURE_HISTORY));
        nmt_html_flag(&table, "hasBlocks", nmt_snapshot_has(snapshots[i], NMT_FIGURE_BLOCKS));
        nmt_html_flag(&table, "hasSites", nmt_snapshot_has(snapshots[i], NMT_FIGURE_SITES));
        nmt_html_flag(&table, "hasTouches", nmt_snapshot_has(snapshots[i], NMT_FIGURE_TOUCHES));
        nmt_html_flag(&table, "hasSamples", nmt_snapshot_has(snapshots[i], NMT_FIGURE_SAMPLES));
        nmt_html_signed(&table, "time", snapshots[i]->time);
        nmt_html_number(&table, "duration", snapshots[i]->duration);
        nmt_html_text(&table, "host", snapshots[i]->host);
        nmt_html_text(&table, "kernel", snapshots[i]->kernel);
    }
    nmt_html_close(&table);
    nmt_html_text(root, "weight", nmt_weight_names[options->weight]);
    nmt_html_text(root, "grouping", nmt_grouping_names[options->grouping]);
    nmt_html_flag(root, "leaksFirst", options->leaks);
    nmt_html_flag(root, "inBytes", options->scale == 1);
}

void nmt_html_identity(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    nmt_html_number(row, "pid", process->pid);
    nmt_html_text(row, "comm", process->comm);
    nmt_html_text(row, "cmdline", process->cmdline);
    nmt_html_flag(row, "exited", process->exited);
    nmt_html_flag(row, "oomKilled", process->oom_killed);
}

void nmt_html_usage(struct nmt_html_table *row, const struct nmt_usage *usage)
{
    /* Each under the name that --weight gives it. */
    for (enum nmt_weight weight = NMT_WEIGHT_MALLOC; nmt_weight_names[weight]; weight++)
        nmt_html_number(row, nmt_weight_names[weight], nmt_weight_of(weight, usage));
    nmt_html_number(row, "at-mapped-peak", usage->at_peak.with_mappings);
    nmt_html_number(row, "at-death", usage->at_death.bytes);
    nmt_html_number(row, "gained", usage->at_death.gained);
}

void nmt_html_groups(struct nmt_html_table *row, const char *column, const GArray *groups)
{
    struct nmt_html_table table = nmt_html_open(row, column);

    for (guint i = 0; i < groups->len; i++) {
        const struct nmt_group_info *group = &g_array_index(groups, struct nmt_group_info, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "name", group->name);
        nmt_html_usage(&table, &group->usage);
    }
    nmt_html_close(&table);
}

void nmt_html_strings(struct nmt_html_table *row, const char *column, const GArray *strings)
{
    nmt_html_texts(row, column, (const char *const *)strings->data, strings->len);
}

void nmt_html_sentences(struct nmt_html_table *row, const char *column, char **owned)
{
    nmt_html_texts(row, column, (const char *const *)owned, g_strv_length(owned));
    g_strfreev(owned);
}

void nmt_html_sentence(struct nmt_html_table *row, const char *column, char *owned)
{
    nmt_html_text(row, column, owned);
    g_free(owned);
}

void nmt_html_frames(struct nmt_html_table *row, const char *column, const char *stacks_column,
                     const struct nmt_process_info *process)
{
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct nmt_html_table table = nmt_html_open(row, column);

    for (guint i = 0; process && i < process->frames->len; i++) {
        const struct nmt_frame_info *frame =
            &g_array_index(process->frames, struct nmt_frame_info, i);
        const struct nmt_module_info *module = nmt_process_module(process, frame->module_ref);

        nmt_html_row(&table);
        nmt_html_address(&table, "address", frame->address);
        nmt_html_text(&table, "function", frame->function);
        nmt_html_text(&table, "module", module ? module->name : NULL);
        nmt_html_address(&table, "offset",
                         frame->function ? frame->offset
                                         : frame->address - (module ? module->bias : 0));
        nmt_html_text(&table, "file", frame->file);
        nmt_html_number(&table, "line", frame->line);
        nmt_html_flag(&table, "inlined", frame->inlined);
    }
    nmt_html_close(&table);
    nmt_html_packed(row, stacks_column, process ? process->stack_frames : none,
                    process ? process->frames->len : 0);
}

void nmt_html_stack(struct nmt_html_table *row, const struct nmt_site_info *site)
{
    nmt_html_number(row, "firstFrame", site->first_frame);
    nmt_html_number(row, "frameCount", site->frame_count);
}

static void put_site_fields(struct nmt_html_table *row, const struct nmt_site_info *site,
                            bool of_identity)
{
    NMT_FOR_FIELDS (field, &nmt_site_schema) {
        if (!field->shown_as || field->is_identity != of_identity)
            continue;
        /* The usage has a column of that name, for live blocks. */
        if (g_str_equal(field->shown_as, "count"))
            nmt_html_number(row, "typeCount", site->count);
        else if (field->type == NMT_FIELD_I64)
            nmt_html_signed(row, field->shown_as, (int64_t)nmt_field_number(field, site));
        else if (nmt_field_is_number(field) && !field->words)
            nmt_html_number(row, field->shown_as, nmt_field_number(field, site));
        else
            nmt_html_text(row, field->shown_as, nmt_field_text(field, site));
    }
}

void nmt_html_site(struct nmt_html_table *row, const struct nmt_process_info *process,
                   nmt_own_code_t *own, const struct nmt_site_info *site)
{
    const struct nmt_module_info *owner = nmt_process_module(process, site->owner_ref);

    put_site_fields(row, site, true);
    nmt_html_text(row, "category", nmt_process_category(process, site->category)->name);
    nmt_html_text(row, "owner", owner ? owner->name : NULL);
    nmt_html_number(row, "ownDepth", nmt_own_frame_of(own, site).depth);
    nmt_html_stack(row, site);
}

void nmt_html_site_figures(struct nmt_html_table *row, const struct nmt_site_info *site)
{
    nmt_html_usage(row, &site->usage);
    put_site_fields(row, site, false);
}

/* Snapshots keep no other sign of having come from a core. */
bool nmt_html_is_resident_estimated(const struct nmt_process_info *process)
{
    for (guint i = 0; i < process->warnings->len; i++)
        if (g_str_has_prefix(g_array_index(process->warnings, const char *, i),
                             "this is a core file"))
            return true;
    return false;
}
