#include "export/html_data.h"

#include "diagnose/causes.h"
#include "diagnose/findings.h"
#include "export/exports.h"
#include "export/html_table.h"
#include "snapshot/staleness.h"

/* About as many as a chart has room for. */
#define MAX_INTERVALS 600

static void put_usage(struct nmt_html_table *row, const struct nmt_usage *usage)
{
    /* Each under the name that --weight gives it. */
    for (enum nmt_weight weight = NMT_WEIGHT_MALLOC; nmt_weight_names[weight]; weight++)
        nmt_html_number(row, nmt_weight_names[weight], nmt_weight_of(weight, usage));
}

static void put_total(struct nmt_html_table *row, const struct nmt_usage *usage)
{
    struct nmt_html_table total = nmt_html_open(row, "totals");

    nmt_html_row(&total);
    put_usage(&total, usage);
    nmt_html_close(&total);
}

static void put_groups(struct nmt_html_table *row, const char *column, const GArray *groups)
{
    struct nmt_html_table table = nmt_html_open(row, column);

    for (guint i = 0; i < groups->len; i++) {
        const struct nmt_group_info *group = &g_array_index(groups, struct nmt_group_info, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "name", group->name);
        put_usage(&table, &group->usage);
    }
    nmt_html_close(&table);
}

static void put_strings(struct nmt_html_table *row, const char *column, const GArray *strings)
{
    nmt_html_texts(row, column, (const char *const *)strings->data, strings->len);
}

static void put_sentences(struct nmt_html_table *row, const char *column, char **owned)
{
    nmt_html_texts(row, column, (const char *const *)owned, g_strv_length(owned));
    g_strfreev(owned);
}

static void put_frames(struct nmt_html_table *row, const char *column,
                       const struct nmt_process_info *process)
{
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
}

static void put_stack(struct nmt_html_table *row, const struct nmt_process_info *process,
                      const struct nmt_site_info *site)
{
    nmt_html_indices(row, "stack", process->stack_frames, site->first_frame, site->frame_count);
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

static void put_site(struct nmt_html_table *row, const struct nmt_process_info *process,
                     const struct nmt_site_info *site)
{
    const struct nmt_module_info *owner = nmt_process_module(process, site->owner_ref);

    put_site_fields(row, site, true);
    nmt_html_text(row, "category", nmt_process_category(process, site->category)->name);
    nmt_html_text(row, "owner", owner ? owner->name : NULL);
    put_stack(row, process, site);
}

static void put_sites(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    struct nmt_html_table table = nmt_html_open(row, "sites");

    for (guint i = 0; i < process->sites->len; i++) {
        const struct nmt_site_info *site = &g_array_index(process->sites, struct nmt_site_info, i);

        nmt_html_row(&table);
        put_site(&table, process, site);
        put_usage(&table, &site->usage);
        put_site_fields(&table, site, false);
    }
    nmt_html_close(&table);
}

static void put_categories(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    struct nmt_html_table table = nmt_html_open(row, "categories");

    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category =
            &g_array_index(process->categories, struct nmt_category_info, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "name", category->name);
        put_usage(&table, &category->usage);
        nmt_html_number(&table, "residentAtStart", category->resident_at_start);
    }
    nmt_html_close(&table);
    for (enum nmt_grouping grouping = 0; grouping < NMT_BY_NOTHING; grouping++) {
        g_autoptr(GArray) groups = nmt_view_groups(process, grouping);

        put_groups(row, nmt_grouping_names[grouping], groups);
    }
}

static void put_map(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    struct nmt_html_table table = nmt_html_open(row, "regions");

    for (guint i = 0; i < process->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(process->regions, struct nmt_region_info, i);

        nmt_html_row(&table);
        nmt_html_address(&table, "start", region->start);
        nmt_html_number(&table, "reserved", region->end - region->start);
        nmt_html_number(&table, "committed", region->committed);
        nmt_html_number(&table, "resident", region->resident);
        nmt_html_number(&table, "malloc", region->malloc_bytes);
        nmt_html_text(&table, "path", region->path);
        nmt_html_text(&table, "kind", nmt_mapping_kind_names[region->kind]);
        nmt_html_text(&table, "category", nmt_process_category(process, region->category)->name);
        nmt_html_number(&table, "siteRef", region->site_ref);
        nmt_html_number(&table, "firstPart", region->first_part);
        nmt_html_number(&table, "partCount", region->part_count);
    }
    nmt_html_close(&table);
    table = nmt_html_open(row, "parts");
    for (guint i = 0; i < process->parts->len; i++) {
        const struct nmt_part_info *part = &g_array_index(process->parts, struct nmt_part_info, i);

        nmt_html_row(&table);
        nmt_html_address(&table, "start", part->start);
        nmt_html_number(&table, "committed", part->end - part->start);
        nmt_html_number(&table, "siteRef", part->site_ref);
    }
    nmt_html_close(&table);
}

static void put_activity(struct nmt_html_table *row, const struct nmt_activity *activity)
{
    struct nmt_traffic traffic = nmt_activity_traffic(activity);

    nmt_html_number(row, "calls", traffic.allocations);
    nmt_html_number(row, "requested", traffic.allocated_bytes);
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++)
        nmt_html_number(row, nmt_timed_kind_names[kind], activity->counts[kind]);
}

static void put_intervals(struct nmt_html_table *row, const struct nmt_timeline *whole)
{
    struct nmt_timeline timeline = nmt_timeline_new();

    g_array_append_vals(timeline.intervals, whole->intervals->data, whole->intervals->len);
    g_array_append_vals(timeline.rows, whole->rows->data, whole->rows->len);
    nmt_timeline_thin(&timeline, MAX_INTERVALS);
    put_groups(row, "intervalRows", timeline.rows);
    struct nmt_html_table table = nmt_html_open(row, "intervals");
    for (guint i = 0; i < timeline.intervals->len; i++) {
        const struct nmt_interval_info *interval =
            &g_array_index(timeline.intervals, struct nmt_interval_info, i);

        nmt_html_row(&table);
        nmt_html_number(&table, "start", interval->start);
        nmt_html_number(&table, "end", interval->end);
        nmt_html_number(&table, "firstRow", interval->first_row);
        nmt_html_number(&table, "rowCount", interval->row_count);
        put_usage(&table, &interval->total);
        put_activity(&table, &interval->activity);
    }
    nmt_html_close(&table);
    nmt_timeline_clear(&timeline);
}

static void put_events(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    struct nmt_html_table table = nmt_html_open(row, "events");

    for (guint i = 0; i < process->timeline.events->len; i++) {
        const struct nmt_timed_info *event =
            &g_array_index(process->timeline.events, struct nmt_timed_info, i);
        struct nmt_site_info stack = nmt_timed_stack(event);

        nmt_html_row(&table);
        nmt_html_text(&table, "kind", nmt_timed_kind_names[event->kind]);
        nmt_html_number(&table, "start", event->start);
        nmt_html_number(&table, "duration", event->duration);
        nmt_html_address(&table, "address", event->address);
        nmt_html_number(&table, "bytes", event->bytes);
        nmt_html_text(&table, "call", event->call);
        nmt_html_number(&table, "tid", event->tid);
        nmt_html_text(&table, "thread", event->thread);
        nmt_html_text(&table, "category", event->category);
        put_stack(&table, process, &stack);
        nmt_html_text(&table, "stackEnd", nmt_stack_end_names[event->end]);
    }
    nmt_html_close(&table);
}

static void put_readings(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    const struct nmt_kernel_info *kernel = &process->kernel;
    size_t count;
    const struct nmt_heap_info *heap = nmt_process_heaps(process, &count);

    nmt_html_number(row, "readingAge", kernel->age);
    nmt_html_number(row, "rss", kernel->rss);
    nmt_html_number(row, "pss", kernel->pss);
    nmt_html_number(row, "repeated", process->repeated);
    nmt_html_number(row, "swap", kernel->swap);
    nmt_html_number(row, "transparentHuge", kernel->transparent_huge);
    nmt_html_number(row, "hugetlb", kernel->hugetlb);
    nmt_html_number(row, "threadCount", kernel->threads);
    nmt_html_text(row, "cgroup", kernel->cgroup);
    nmt_html_number(row, "cgroupUsage", kernel->cgroup_usage);
    nmt_html_number(row, "cgroupLimit", kernel->cgroup_limit);
    nmt_html_flag(row, "hasHeap", count && nmt_heap_state_has_figures(heap->state));
    nmt_html_text(row, "heapAllocator", heap->allocator);
    nmt_html_number(row, "arenas", heap->arenas);
    nmt_html_number(row, "heapInUse", heap->arenas ? heap->in_use : nmt_heap_live_bytes(heap));
    nmt_html_number(row, "heapFreeResident", heap->free_resident);
}

static void put_sections(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    struct nmt_html_table sections = nmt_html_open(row, "sections");

    for (guint i = 0; i < process->sections->len; i++) {
        const struct nmt_section_info *section =
            &g_array_index(process->sections, struct nmt_section_info, i);

        nmt_html_row(&sections);
        nmt_html_text(&sections, "runtime", section->runtime);
        nmt_html_text(&sections, "version", section->version);
        struct nmt_html_table tables = nmt_html_open(&sections, "tables");
        for (guint j = 0; j < section->tables->len; j++) {
            const struct nmt_table_info *table =
                &g_array_index(section->tables, struct nmt_table_info, j);

            nmt_html_row(&tables);
            nmt_html_text(&tables, "name", table->name);
            put_groups(&tables, "rows", table->rows);
        }
        nmt_html_close(&tables);
    }
    nmt_html_close(&sections);
}

static void put_identity(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    nmt_html_number(row, "pid", process->pid);
    nmt_html_text(row, "comm", process->comm);
    nmt_html_text(row, "cmdline", process->cmdline);
    nmt_html_flag(row, "exited", process->exited);
    nmt_html_flag(row, "oomKilled", process->oom_killed);
}

static char **causes_and_remarks(const struct nmt_snapshot *snapshot,
                                 const struct nmt_process_info *process, uint64_t scale)
{
    g_autoptr(GArray) causes = nmt_causes(snapshot, process);
    g_auto(GStrv) remarks = nmt_remarks(snapshot, process, scale);
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();

    for (guint i = 0; i < MIN(causes->len, NMT_SHOWN_CAUSES); i++) {
        g_autofree char *both =
            g_strjoin(" ", nmt_cause_at(causes, i)->text, nmt_cause_at(causes, i)->advice, NULL);

        g_strv_builder_add(sentences, both);
    }
    g_strv_builder_addv(sentences, (const char **)remarks);
    return g_strv_builder_end(sentences);
}

static void put_process(struct nmt_html_table *row, const struct nmt_snapshot *snapshot,
                        const struct nmt_process_info *process, uint64_t scale)
{
    g_autofree char *stale = nmt_process_stale_notice(process);

    put_identity(row, process);
    nmt_html_text(row, "staleNotice", stale);
    nmt_html_flag(row, "exact", process->exact);
    nmt_html_flag(row, "wasRead", process->kernel.known);
    nmt_html_flag(row, "hasMalloc", nmt_export_has_malloc(snapshot, process));
    nmt_html_number(row, "lostEvents", process->lost_events);
    nmt_html_number(row, "lostStacks", process->lost_stacks);
    nmt_html_flag(row, "hasStart", process->has_start);
    nmt_html_number(row, "grown", process->grown);
    put_strings(row, "warnings", process->warnings);
    put_strings(row, "allocators", process->allocators);
    put_sentences(row, "findings", causes_and_remarks(snapshot, process, scale));
    put_total(row, &process->total);
    put_readings(row, process);
    put_sections(row, process);
    put_categories(row, process);
    put_frames(row, "frames", process);
    put_sites(row, process);
    put_map(row, process);
    put_intervals(row, &process->timeline);
    put_events(row, process);
}

static void put_exits(struct nmt_html_table *root, const struct nmt_snapshot *snapshot)
{
    struct nmt_html_table table = nmt_html_open(root, "exits");

    for (guint i = 0; i < snapshot->exits->len; i++) {
        const struct nmt_exits_info *exits =
            &g_array_index(snapshot->exits, struct nmt_exits_info, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "comm", exits->comm);
        nmt_html_number(&table, "count", exits->count);
        nmt_html_number(&table, "oomKills", exits->oom_kills);
        nmt_html_number(&table, "peakRss", exits->peak_rss);
        nmt_html_number(&table, "allocations", exits->allocations);
        nmt_html_number(&table, "allocated", exits->allocated_bytes);
    }
    nmt_html_close(&table);
}

/* One snapshot, or the old and the new. */
static void put_heading(struct nmt_html_table *root, const struct nmt_snapshot *const *snapshots,
                        size_t count, enum nmt_weight weight,
                        const struct nmt_report_options *options)
{
    struct nmt_html_table table = nmt_html_open(root, "snapshots");

    for (size_t i = 0; i < count; i++) {
        nmt_html_row(&table);
        nmt_html_text(&table, "level", nmt_snapshot_level_name(snapshots[i]));
        nmt_html_flag(&table, "hasHistory", nmt_snapshot_has(snapshots[i], NMT_FIGURE_HISTORY));
        nmt_html_flag(&table, "hasSites", nmt_snapshot_has(snapshots[i], NMT_FIGURE_SITES));
        nmt_html_flag(&table, "hasTouches", nmt_snapshot_has(snapshots[i], NMT_FIGURE_TOUCHES));
        nmt_html_signed(&table, "time", snapshots[i]->time);
        nmt_html_number(&table, "duration", snapshots[i]->duration);
        nmt_html_text(&table, "host", snapshots[i]->host);
        nmt_html_text(&table, "kernel", snapshots[i]->kernel);
    }
    nmt_html_close(&table);
    nmt_html_text(root, "weight", nmt_weight_names[weight]);
    nmt_html_text(root, "grouping", nmt_grouping_names[options->grouping]);
    nmt_html_flag(root, "leaksFirst", options->leaks);
    nmt_html_flag(root, "inBytes", options->scale == 1);
}

void nmt_html_report_data(FILE *stream, const struct nmt_snapshot *snapshot,
                          const struct nmt_report_options *options)
{
    struct nmt_html_document document;
    struct nmt_html_table root = nmt_html_begin(&document, stream);

    put_heading(&root, &snapshot, 1, nmt_weight_resolve(options->weight, snapshot), options);
    put_exits(&root, snapshot);
    struct nmt_html_table table = nmt_html_open(&root, "processes");
    for (guint i = 0; i < snapshot->processes->len; i++) {
        nmt_html_row(&table);
        put_process(&table, snapshot, snapshot->processes->pdata[i], options->scale);
    }
    nmt_html_close(&table);
    nmt_html_end(&root);
}

/* Two rows for each change, the old and then the new. */
static void put_sides(struct nmt_html_table *row, const char *column,
                      const struct nmt_change *changes, guint count)
{
    struct nmt_html_table table = nmt_html_open(row, column);

    for (guint i = 0; i < count * NMT_SIDES; i++) {
        nmt_html_row(&table);
        put_usage(&table, &changes[i / NMT_SIDES].usage[i % NMT_SIDES]);
    }
    nmt_html_close(&table);
}

static void put_process_diff(struct nmt_html_table *row, const struct nmt_diff *diff,
                             const struct nmt_process_diff *process)
{
    const struct nmt_process_info *old = process->sides[NMT_OLD];
    const struct nmt_process_info *new = process->sides[NMT_NEW];

    put_identity(row, nmt_diff_process(process));
    nmt_html_flag(row, "exact", (!old || old->exact) && (!new || new->exact));
    nmt_html_flag(row, "wasRead", (!old || old->kernel.known) && (!new || new->kernel.known));
    nmt_html_flag(row, "hasMalloc", nmt_export_diff_has_malloc(diff, process));
    put_sentences(row, "warnings", nmt_diff_warnings(diff, process));
    put_frames(row, "oldFrames", old);
    put_frames(row, "frames", new);
    put_sides(row, "totals", &process->total, 1);
    put_sides(row, "categorySides", (const void *)process->categories->data,
              process->categories->len);
    put_sides(row, "siteSides", (const void *)process->sites->data, process->sites->len);
    struct nmt_html_table table = nmt_html_open(row, "categories");
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_change *change = &g_array_index(process->categories, struct nmt_change, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "name", change->category);
    }
    nmt_html_close(&table);
    table = nmt_html_open(row, "sites");
    for (guint i = 0; i < process->sites->len; i++) {
        const struct nmt_change *change = &g_array_index(process->sites, struct nmt_change, i);

        nmt_html_row(&table);
        put_site(&table, change->process, change->site);
        nmt_html_flag(&table, "hasOldFrames", change->process != new);
    }
    nmt_html_close(&table);
}

void nmt_html_diff_data(FILE *stream, const struct nmt_diff *diff,
                        const struct nmt_report_options *options)
{
    struct nmt_html_document document;
    struct nmt_html_table root = nmt_html_begin(&document, stream);

    put_heading(&root, diff->sides, NMT_SIDES, nmt_weight_resolve_diff(options->weight, diff),
                options);
    struct nmt_html_table table = nmt_html_open(&root, "processes");
    for (guint i = 0; i < diff->processes->len; i++) {
        const struct nmt_process_diff *process =
            &g_array_index(diff->processes, struct nmt_process_diff, i);

        nmt_html_row(&table);
        put_process_diff(&table, diff, process);
    }
    nmt_html_close(&table);
    nmt_html_end(&root);
}
