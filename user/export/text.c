#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "diagnose/service.h"
#include "export/exports.h"
#include "export/presenter.h"
#include "export/service.h"
#include "export/text_causes.h"
#include "export/text_cgroup.h"
#include "export/text_heap.h"
#include "export/text_peak.h"
#include "export/text_system.h"
#include "export/text_timeline.h"
#include "snapshot/staleness.h"

#define USUAL_TOP 20

static struct nmt_label scaled(const struct nmt_text *text, uint64_t bytes)
{
    return nmt_scaled_label(bytes, text->scale);
}

static void put_preamble(const struct nmt_text *text, const struct nmt_snapshot *snapshot,
                         const struct nmt_process_info *process, GHashTable *said)
{
    g_autofree char *stale = nmt_process_stale_notice(process);

    nmt_text_heading(text, process);
    if (!nmt_snapshot_has(snapshot, NMT_FIGURE_HISTORY))
        fputs(", inspected without probes", text->stream);
    else
        fprintf(text->stream, ", level %s for %.1f s, %s", nmt_snapshot_level_name(snapshot),
                nmt_clock_seconds(snapshot->duration), process->exact ? "exact" : "NOT EXACT");
    if (process->exited && process->kernel.known)
        fprintf(
            text->stream,
            "\nIt has exited. These are its tables then, with resident figures read %.3f s before.",
            nmt_clock_seconds(process->kernel.age));
    else if (process->exited)
        fputs("\nIt has exited. These are its tables then.", text->stream);
    fputc('\n', text->stream);
    if (stale)
        nmt_text_warning(text, stale);
    for (guint i = 0; i < process->warnings->len; i++)
        if (!g_hash_table_contains(said, g_array_index(process->warnings, const char *, i)))
            nmt_text_warning(text, g_array_index(process->warnings, const char *, i));
}

static void put_kernel_figures(const struct nmt_text *text, const struct nmt_kernel_info *kernel)
{
    if (!kernel->known)
        return;
    fprintf(text->stream, "       kernel: rss=%s, swap=%s, transparent huge pages=%s, hugetlb=%s\n",
            scaled(text, kernel->rss).text, scaled(text, kernel->swap).text,
            scaled(text, kernel->transparent_huge).text, scaled(text, kernel->hugetlb).text);
    if (kernel->pss && kernel->unshared)
        fprintf(text->stream, "       of rss: pss=%s, private=%s\n", scaled(text, kernel->pss).text,
                scaled(text, kernel->unshared).text);
    if (!kernel->cgroup)
        return;
    fprintf(text->stream, "       cgroup: usage=%s, limit=%s, in ",
            scaled(text, kernel->cgroup_usage).text,
            kernel->cgroup_limit ? scaled(text, kernel->cgroup_limit).text : "none");
    nmt_text_untrusted(text, kernel->cgroup);
    fputc('\n', text->stream);
}

static void put_categories(const struct nmt_text *text, const struct nmt_process_info *process)
{
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);

        if (!nmt_text_shows(text, &category->usage) && category->resident_at_start < text->scale)
            continue;
        nmt_text_category(text, category->name, process->kernel.threads, &category->usage, NULL);
        NMT_PRESENT(text_category, text, process, category->name);
        if (process->has_start && nmt_scaled(category->resident_at_start, text->scale) !=
                                      nmt_scaled(category->usage.resident, text->scale))
            fprintf(text->stream, NMT_CATEGORY_INDENT "(at the start: %s resident)\n",
                    scaled(text, category->resident_at_start).text);
        fputc('\n', text->stream);
    }
}

static void put_past_top(const struct nmt_text *text, uint64_t count, uint64_t most,
                         const char *what)
{
    if (count > most)
        fprintf(text->stream, "(%" PRIu64 " more %s omitted; --top %" PRIu64 " lists all.)\n\n",
                count - most, what, count);
}

static void put_groups(const struct nmt_text *text, enum nmt_grouping grouping, uint64_t most)
{
    g_autoptr(GArray) groups = nmt_own_code_groups(text->own, grouping);
    unsigned omitted = 0;
    uint64_t listed = 0;

    fprintf(text->stream, "By %s:\n\n", nmt_grouping_names[grouping]);
    for (guint i = 0; i < groups->len; i++) {
        const struct nmt_group_info *group = &g_array_index(groups, struct nmt_group_info, i);

        if (text->scale > 1 &&
            MAX(nmt_usage_reserved(&group->usage), group->usage.resident) < text->scale) {
            omitted++;
            continue;
        }
        /* The last row is what the others leave of the total. */
        if (i + 1 < groups->len && ++listed > most)
            continue;
        nmt_text_category(text, group->name, 0, &group->usage, NULL);
        fputc('\n', text->stream);
    }
    put_past_top(text, listed, most, "groups");
    nmt_text_omitted(text, omitted, "groups");
}

static void put_origin(const struct nmt_text *text, const struct nmt_process_info *process,
                       uint32_t site_ref, const char *indent)
{
    fputs(site_ref ? " from\n" : "\n", text->stream);
    if (site_ref)
        nmt_text_stack(text, process, nmt_process_site(process, site_ref), indent);
}

/* Returns how many of its committed parts are below the scale. */
static unsigned put_region(const struct nmt_text *text, const struct nmt_process_info *process,
                           const struct nmt_region_info *region)
{
    const struct nmt_part_info *parts = (const struct nmt_part_info *)process->parts->data;
    bool whole = region->committed == region->end - region->start && region->part_count == 1 &&
                 parts[region->first_part].site_ref == region->site_ref;
    unsigned omitted = 0;

    fprintf(text->stream, "[0x%016" PRIx64 " - 0x%016" PRIx64 "] reserved %s%s for ", region->start,
            region->end, whole ? "and committed " : "",
            scaled(text, region->end - region->start).text);
    nmt_text_untrusted(text, nmt_process_category(process, region->category)->name);
    put_origin(text, process, region->site_ref, "    ");
    fprintf(text->stream, "    (resident=%s", scaled(text, region->resident).text);
    if (region->malloc_bytes)
        fprintf(text->stream, ", with %s of malloc blocks",
                scaled(text, region->malloc_bytes).text);
    fputs(region->path ? ") " : ")", text->stream);
    nmt_text_untrusted(text, region->path ? region->path : "");
    fputs("\n\n", text->stream);
    for (uint32_t i = 0; !whole && i < region->part_count; i++) {
        const struct nmt_part_info *part = &parts[region->first_part + i];

        if (part->end - part->start < text->scale) {
            omitted++;
            continue;
        }
        fprintf(text->stream, "\t[0x%016" PRIx64 " - 0x%016" PRIx64 "] committed %s", part->start,
                part->end, scaled(text, part->end - part->start).text);
        put_origin(text, process, part->site_ref == region->site_ref ? 0 : part->site_ref,
                   "            ");
        fputc('\n', text->stream);
    }
    return omitted;
}

static void put_map(const struct nmt_text *text, const struct nmt_process_info *process)
{
    unsigned omitted_regions = 0;
    unsigned omitted_parts = 0;

    fputs("Virtual memory map:\n\n", text->stream);
    for (guint i = 0; i < process->regions->len; i++) {
        const struct nmt_region_info *region =
            &g_array_index(process->regions, struct nmt_region_info, i);

        if (region->end - region->start < text->scale)
            omitted_regions++;
        else
            omitted_parts += put_region(text, process, region);
    }
    nmt_text_omitted(text, omitted_regions, "regions");
    nmt_text_omitted(text, omitted_parts, "committed parts");
}

static void put_trend(const struct nmt_text *text, const struct nmt_site_info *site)
{
    uint64_t rate = site->growth < 0 ? -(uint64_t)site->growth : (uint64_t)site->growth;

    fprintf(text->stream, NMT_SITE_INDENT "(%s", nmt_trend_names[site->trend]);
    if (site->trend == NMT_TREND_GROWING || rate >= text->scale)
        fprintf(text->stream, ", %c%s/s", site->growth < 0 ? '-' : '+', nmt_size_label(rate).text);
    if (site->usage.malloc.count)
        fprintf(text->stream, "; age: oldest=%.1fs, mean=%.1fs",
                nmt_clock_seconds(site->oldest_age), nmt_clock_seconds(site->mean_age));
    fputs(")\n\n", text->stream);
}

static void put_sites(const struct nmt_text *text, const struct nmt_snapshot *snapshot,
                      const struct nmt_process_info *process,
                      const struct nmt_report_options *options)
{
    bool leaks = options->leaks;
    uint64_t most = options->top ? options->top : leaks ? USUAL_TOP : UINT64_MAX;
    uint64_t listed = 0;
    g_autoptr(GPtrArray) sites = nmt_view_sites(process, snapshot->figures, leaks);
    unsigned omitted = 0;

    fputs("Details:\n\n", text->stream);
    if (!nmt_snapshot_has(snapshot, NMT_FIGURE_SITES) && !sites->len)
        fputs("(No call sites were recorded; a trace at level detail or pages has them.)\n\n",
              text->stream);
    else if (leaks)
        fputs("(Sites that keep growing come first, then those that filled once, then churn.)\n\n",
              text->stream);
    for (guint i = 0; i < sites->len; i++) {
        const struct nmt_site_info *site = sites->pdata[i];

        /* A call that only committed what another had reserved is shown in the map. */
        if (site->kind == NMT_SITE_MMAP && !site->usage.mmap.reserved &&
            !site->usage.mmap.peak_committed)
            continue;
        if (!nmt_text_shows(text, &site->usage) && site->inferred_bytes < text->scale) {
            omitted++;
            continue;
        }
        if (++listed > most)
            continue;
        bool is_inferred = site->inferred_bytes && !nmt_site_kind_is_of_runtime(site->kind);
        if (is_inferred && !nmt_usage_reserved(&site->usage) && !site->usage.resident)
            nmt_text_stack(text, process, site, "");
        else
            nmt_text_site(text, process, site, &site->usage, NULL);
        if (is_inferred)
            fprintf(text->stream, NMT_SITE_INDENT "(inferred=%s, from %" PRIu64 " %s)\n",
                    scaled(text, site->inferred_bytes).text, site->inferred_samples,
                    site->kind == NMT_SITE_FAULT ? "sampled faults" : "blocks of the same shape");
        nmt_text_row_at_peak(text, NMT_SITE_INDENT, &site->usage, NULL);
        put_trend(text, site);
    }
    put_past_top(text, listed, most, "call sites");
    nmt_text_omitted(text, omitted, "call sites");
}

void nmt_text_report(FILE *stream, const struct nmt_snapshot *snapshot,
                     const struct nmt_report_options *options)
{
    struct nmt_text text = {.stream = stream, .scale = options->scale};
    g_autoptr(GHashTable) said = nmt_text_shared_warnings(snapshot);

    if (snapshot->is_system)
        nmt_text_system(&text, snapshot);
    if (snapshot->is_service && !snapshot->is_system && snapshot->processes->len != 1 &&
        !options->timeline) {
        g_autofree char *caveat = nmt_service_caveat(snapshot);

        nmt_text_service(&text, snapshot, G_MAXUINT);
        if (caveat)
            nmt_text_warning(&text, caveat);
        nmt_text_causes(&text, snapshot, NULL);
        fputc('\n', stream);
    }

    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];
        g_autoptr(nmt_own_code_t) own = text.own = nmt_own_code_new(process);

        text.lacks_malloc = !nmt_export_has_malloc(snapshot, process);
        put_preamble(&text, snapshot, process, said);
        if (options->timeline) {
            nmt_text_timeline(&text, snapshot, process, options->detail);
            continue;
        }
        nmt_text_causes(&text, snapshot, process);
        nmt_text_total(&text, &process->total, NULL);
        put_kernel_figures(&text, &process->kernel);
        nmt_text_heaps(&text, process);
        NMT_PRESENT(text_summary, &text, process);
        fputc('\n', stream);
        if (options->grouping == NMT_BY_NOTHING)
            put_categories(&text, process);
        else
            put_groups(&text, options->grouping, options->top ? options->top : UINT64_MAX);
        nmt_text_peak(&text, process, options->top);
        NMT_PRESENT(text_tables, &text, process);
        nmt_text_heap_tables(&text, process, options->detail);
        if (options->detail)
            put_map(&text, process);
        if (options->detail || options->leaks)
            put_sites(&text, snapshot, process, options);
    }
    if (!options->timeline)
        nmt_text_cgroups(&text, snapshot);
}
