#include "base/clock.h"
#include "diagnose/findings.h"
#include "diagnose/own_code.h"
#include "export/exports.h"
#include "export/json_causes.h"
#include "export/json_heap.h"
#include "export/json_peak.h"
#include "export/json_system.h"
#include "export/json_timeline.h"
#include "export/presenter.h"
#include "export/service.h"
#include "snapshot/staleness.h"

static json_t *kernel_figures(const struct nmt_kernel_info *kernel)
{
    json_t *cgroup = NULL;

    if (!kernel->known)
        return NULL;
    if (kernel->cgroup)
        cgroup =
            json_pack("{ss sI so?}", "path", kernel->cgroup, "usage", kernel->cgroup_usage, "limit",
                      kernel->cgroup_limit ? json_integer((json_int_t)kernel->cgroup_limit) : NULL);
    return json_pack("{sf sI sI sI sI sI sI sI so?}", "age", nmt_clock_seconds(kernel->age),
                     "vm_size", kernel->vm_size, "rss", kernel->rss, "pss", kernel->pss, "private",
                     kernel->unshared, "swap", kernel->swap, "transparent_huge_pages",
                     kernel->transparent_huge, "hugetlb", kernel->hugetlb, "cgroup", cgroup);
}

static json_t *thread_figures(const struct nmt_process_info *process)
{
    struct nmt_usage stacks = nmt_process_stack_usage(process);

    return json_pack("{sI sI sI sI}", "count", process->kernel.threads, "reserved",
                     stacks.mmap.reserved, "committed", stacks.mmap.committed, "resident",
                     stacks.resident);
}

static json_t *categories(const struct nmt_process_info *process)
{
    json_t *array = json_array();

    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);
        json_t *object =
            nmt_json_with_usage(json_pack("{ss}", "name", category->name), &category->usage);

        json_object_set_new(object, "resident_at_start",
                            process->has_start
                                ? json_integer((json_int_t)category->resident_at_start)
                                : json_null());
        json_array_append_new(array, nmt_json_with_moments(object, process, &category->usage));
    }
    return array;
}

static json_t *groups(const struct nmt_process_info *process, enum nmt_grouping grouping)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
    g_autoptr(GArray) rows = nmt_own_code_groups(own, grouping);

    return json_pack("{ss so}", "by", nmt_grouping_names[grouping], "groups",
                     nmt_json_groups((const void *)rows->data, rows->len));
}

static json_t *summary(const struct nmt_snapshot *snapshot, const struct nmt_process_info *process,
                       const struct nmt_report_options *options)
{
    g_auto(GStrv) findings = nmt_findings(snapshot, process, 1);
    json_t *object = nmt_json_process(process);

    json_object_update_new(
        object,
        json_pack(
            "{so so so so so? so so}", "warnings",
            nmt_json_strings((const char *const *)process->warnings->data, process->warnings->len),
            "findings", nmt_json_strings((const char *const *)findings, g_strv_length(findings)),
            "allocators",
            nmt_json_strings((const char *const *)process->allocators->data,
                             process->allocators->len),
            "total", nmt_json_with_usage(json_object(), &process->total), "reading",
            kernel_figures(&process->kernel), "threads", thread_figures(process), "categories",
            categories(process)));
    json_object_update_new(object,
                           json_pack("{sf sI sb}", "began", nmt_clock_seconds(process->began),
                                     "grown", process->grown, "oom_killed", process->oom_killed));
    json_object_set_new(object, "malloc_measured",
                        json_boolean(nmt_export_has_malloc(snapshot, process)));
    json_object_set_new(object, "resident_stale", json_boolean(nmt_process_is_stale(process)));
    if (nmt_snapshot_has(snapshot, NMT_FIGURE_SAMPLES))
        json_object_set_new(object, "sampling",
                            json_pack("{sI sb sI sf}", "bursts", process->sampling.bursts,
                                      "continuous",
                                      process->sampling.bursts && !process->sampling.gaps,
                                      "samples", process->sampling.samples, "cost",
                                      nmt_clock_seconds(process->sampling.cost)));
    nmt_json_add_heap(object, process);
    nmt_json_add_peaks(object, process);
    NMT_PRESENT(json, object, process);
    if (options->grouping != NMT_BY_NOTHING)
        json_object_update_new(object, groups(process, options->grouping));
    return object;
}

static json_t *site_members(const struct nmt_process_info *process,
                            const struct nmt_site_info *site, nmt_own_code_t *own)
{
    json_t *object = nmt_json_with_usage(nmt_json_site(process, site), &site->usage);

    json_object_set_new(object, "id", json_integer(site - nmt_process_site(process, 1) + 1));
    json_object_set_new(object, "function", json_pack("s?", nmt_own_frame_of(own, site).function));
    nmt_json_add_site_fields(object, site, false);
    return nmt_json_with_moments(object, process, &site->usage);
}

static json_t *site_id(uint32_t ref)
{
    return ref ? json_integer(ref) : NULL;
}

static json_t *region_members(const struct nmt_process_info *process,
                              const struct nmt_region_info *region)
{
    json_t *parts = json_array();

    for (uint32_t i = 0; i < region->part_count; i++) {
        const struct nmt_part_info *part =
            &g_array_index(process->parts, struct nmt_part_info, region->first_part + i);

        json_array_append_new(
            parts, json_pack("{so so so?}", "start", nmt_json_address(part->start), "end",
                             nmt_json_address(part->end), "site", site_id(part->site_ref)));
    }
    return json_pack("{so so ss sI sI sI sI ss ss? so? so}", "start",
                     nmt_json_address(region->start), "end", nmt_json_address(region->end),
                     "category", nmt_process_category(process, region->category)->name, "reserved",
                     region->end - region->start, "committed", region->committed, "resident",
                     region->resident, "malloc_bytes", region->malloc_bytes, "kind",
                     nmt_mapping_kind_names[region->kind], "path", region->path, "site",
                     site_id(region->site_ref), "committed_parts", parts);
}

static void write_process(FILE *stream, const struct nmt_snapshot *snapshot,
                          const struct nmt_process_info *process,
                          const struct nmt_report_options *options)
{
    g_autoptr(GPtrArray) sites = nmt_view_sites(process, snapshot->figures, options->leaks);
    g_autoptr(GHashTable) frame_cache = nmt_json_frame_cache();
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);

    fputc('{', stream);
    nmt_json_members(stream, summary(snapshot, process, options));
    fputs(",\n\"sites\": [", stream);
    for (guint i = 0; i < sites->len; i++) {
        nmt_json_separate(stream, i);
        nmt_json_write_site(stream, site_members(process, sites->pdata[i], own), process,
                            sites->pdata[i], frame_cache);
    }
    fputs("],\n\"regions\": [", stream);
    for (guint i = 0; i < process->regions->len; i++) {
        nmt_json_separate(stream, i);
        fputc('{', stream);
        nmt_json_members(
            stream,
            region_members(process, &g_array_index(process->regions, struct nmt_region_info, i)));
        fputc('}', stream);
    }
    fputs("],\n", stream);
    nmt_json_write_timeline(stream, process, frame_cache);
    fputc('}', stream);
}

void nmt_json_report(FILE *stream, const struct nmt_snapshot *snapshot,
                     const struct nmt_report_options *options)
{
    fputc('{', stream);
    nmt_json_members(stream, nmt_json_document(snapshot));
    fputs(", ", stream);
    nmt_json_members(stream, nmt_json_causes(snapshot));
    fputs(", ", stream);
    nmt_json_members(stream, nmt_json_system(snapshot));
    fputs(", ", stream);
    nmt_json_members(stream, nmt_json_service(snapshot));
    fputs(", \"processes\": [", stream);
    for (guint i = 0; i < snapshot->processes->len; i++) {
        nmt_json_separate(stream, i);
        write_process(stream, snapshot, snapshot->processes->pdata[i], options);
    }
    fputs("]}\n", stream);
}
