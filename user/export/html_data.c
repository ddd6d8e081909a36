#include "export/html_data.h"

#include "export/exports.h"
#include "export/html_causes.h"
#include "export/html_cgroup.h"
#include "export/html_heap.h"
#include "export/html_parts.h"
#include "export/html_timeline.h"
#include "snapshot/staleness.h"

static void put_total(struct nmt_html_table *row, const struct nmt_usage *usage)
{
    struct nmt_html_table total = nmt_html_open(row, "totals");

    nmt_html_row(&total);
    nmt_html_usage(&total, usage);
    nmt_html_close(&total);
}

static void put_sites(struct nmt_html_table *row, const struct nmt_process_info *process,
                      nmt_own_code_t *own)
{
    struct nmt_html_table table = nmt_html_open(row, "sites");

    for (guint i = 0; i < process->sites->len; i++) {
        const struct nmt_site_info *site = &g_array_index(process->sites, struct nmt_site_info, i);

        nmt_html_row(&table);
        nmt_html_site(&table, process, own, site);
        nmt_html_site_figures(&table, site);
    }
    nmt_html_close(&table);
}

static void put_categories(struct nmt_html_table *row, const struct nmt_process_info *process,
                           nmt_own_code_t *own)
{
    struct nmt_html_table table = nmt_html_open(row, "categories");

    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category =
            &g_array_index(process->categories, struct nmt_category_info, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "name", category->name);
        nmt_html_usage(&table, &category->usage);
        nmt_html_number(&table, "residentAtStart", category->resident_at_start);
    }
    nmt_html_close(&table);
    for (enum nmt_grouping grouping = 0; grouping < NMT_BY_NOTHING; grouping++) {
        g_autoptr(GArray) groups = nmt_own_code_groups(own, grouping);

        nmt_html_groups(row, nmt_grouping_names[grouping], groups);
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

static void put_readings(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    const struct nmt_kernel_info *kernel = &process->kernel;

    nmt_html_number(row, "readingAge", kernel->age);
    nmt_html_number(row, "rss", kernel->rss);
    nmt_html_number(row, "pss", kernel->pss);
    nmt_html_number(row, "unshared", kernel->unshared);
    nmt_html_number(row, "repeated", process->repeated);
    nmt_html_number(row, "swap", kernel->swap);
    nmt_html_number(row, "transparentHuge", kernel->transparent_huge);
    nmt_html_number(row, "hugetlb", kernel->hugetlb);
    nmt_html_number(row, "threadCount", kernel->threads);
    nmt_html_text(row, "cgroup", kernel->cgroup);
    nmt_html_number(row, "cgroupUsage", kernel->cgroup_usage);
    nmt_html_number(row, "cgroupLimit", kernel->cgroup_limit);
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
            nmt_html_groups(&tables, "rows", table->rows);
        }
        nmt_html_close(&tables);
    }
    nmt_html_close(&sections);
}

static void put_process(struct nmt_html_table *row, const struct nmt_snapshot *snapshot,
                        const struct nmt_process_info *process)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);

    nmt_html_identity(row, process);
    nmt_html_sentence(row, "staleNotice", nmt_process_stale_notice(process));
    nmt_html_flag(row, "exact", process->exact);
    nmt_html_flag(row, "wasRead", process->kernel.known);
    nmt_html_flag(row, "isResidentEstimated", nmt_html_is_resident_estimated(process));
    nmt_html_flag(row, "hasMalloc", nmt_export_has_malloc(snapshot, process));
    nmt_html_number(row, "lostEvents", process->lost_events);
    nmt_html_number(row, "lostStacks", process->lost_stacks);
    nmt_html_flag(row, "hasStart", process->has_start);
    nmt_html_number(row, "grown", process->grown);
    nmt_html_strings(row, "warnings", process->warnings);
    nmt_html_strings(row, "allocators", process->allocators);
    nmt_html_process_answer(row, snapshot, process);
    put_total(row, &process->total);
    put_readings(row, process);
    put_sections(row, process);
    put_categories(row, process, own);
    nmt_html_frames(row, "frames", "stacks", process);
    put_sites(row, process, own);
    put_map(row, process);
    nmt_html_timeline(row, process);
    nmt_html_heap(row, process);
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

void nmt_html_report_data(FILE *stream, const struct nmt_snapshot *snapshot,
                          const struct nmt_report_options *options)
{
    struct nmt_html_document document;
    struct nmt_html_table root = nmt_html_begin(&document, stream);

    nmt_html_heading(&root, &snapshot, 1, options);
    nmt_html_answer(&root, snapshot);
    nmt_html_cgroups(&root, snapshot);
    put_exits(&root, snapshot);
    struct nmt_html_table table = nmt_html_open(&root, "processes");
    for (guint i = 0; i < snapshot->processes->len; i++) {
        nmt_html_row(&table);
        put_process(&table, snapshot, snapshot->processes->pdata[i]);
    }
    nmt_html_close(&table);
    nmt_html_end(&root);
}
