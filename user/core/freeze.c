#include "core/freeze.h"

#include <math.h>

#include "base/units.h"
#include "core/caveats.h"
#include "core/freeze_death.h"
#include "core/freeze_heap.h"
#include "core/freeze_journal.h"
#include "core/freeze_peak.h"
#include "core/reconcile.h"
#include "core/runtimes.h"
#include "core/sharing.h"
#include "core/symbolise.h"
#include "core/unmatched.h"

/* The kernel counts RSS in batches for each CPU, so a reading is more precise than its counter. */
#define RSS_COUNTER_ERROR NMT_MIB

struct freezer {
    struct nmt_process *process;
    const struct nmt_ledger *ledger;
    struct nmt_process_info *info;
    struct nmt_symboliser symboliser;
    uint32_t *category_index; /* by category */
    uint32_t *site_ref;       /* by site id; 0 until it is copied */
    bool with_sites;
};

struct ranked_category {
    struct nmt_category_info info;
    uint16_t id;
};

static int compare_categories(const void *one, const void *other)
{
    const struct nmt_usage *a = &((const struct ranked_category *)one)->info.usage;
    const struct nmt_usage *b = &((const struct ranked_category *)other)->info.usage;

    return a->resident != b->resident ? NMT_COMPARE(b->resident, a->resident)
                                      : NMT_COMPARE(nmt_usage_committed(b), nmt_usage_committed(a));
}

static bool was_used(const struct nmt_usage *usage)
{
    return usage->resident || usage->malloc.allocations || usage->malloc.peak_bytes ||
           usage->mmap.reserved || usage->mmap.peak_committed || usage->at_peak.with_mappings ||
           usage->at_death.bytes;
}

static void copy_categories(struct freezer *freezer)
{
    const struct nmt_process *process = freezer->process;
    const GArray *at_start = process->resident_at_start;
    const GArray *usages = freezer->ledger->categories;
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(struct ranked_category));
    g_autofree bool *has_region = g_new0(bool, usages->len);

    for (guint i = 0; i < freezer->ledger->regions->len; i++) {
        const struct nmt_ledger_region *row =
            &g_array_index(freezer->ledger->regions, struct nmt_ledger_region, i);

        has_region[row->category] =
            has_region[nmt_account_site(process->account, row->region.commit_site)->key.category] =
                true;
    }
    for (uint16_t id = 1; id < usages->len; id++) {
        struct ranked_category category = {
            {nmt_snapshot_string(freezer->info->strings,
                                 nmt_classifier_category_name(process->resolver->classifier, id)),
             g_array_index(usages, struct nmt_usage, id),
             at_start && id < at_start->len ? g_array_index(at_start, uint64_t, id) : 0},
            id};

        if (has_region[id] || was_used(&category.info.usage) || category.info.resident_at_start)
            g_array_append_val(ranked, category);
    }
    g_array_sort(ranked, compare_categories);
    for (guint i = 0; i < ranked->len; i++) {
        freezer->category_index[g_array_index(ranked, struct ranked_category, i).id] = i + 1;
        g_array_append_val(freezer->info->categories,
                           g_array_index(ranked, struct ranked_category, i).info);
    }
}

/* Returns the site's ref, or 0 for one that a report does not show. */
static uint32_t copy_site(struct freezer *freezer, uint32_t id)
{
    if (!freezer->with_sites)
        return 0;
    const struct nmt_account *account = freezer->process->account;
    const struct nmt_site *site = nmt_account_site(account, id);
    const struct nmt_stack *stack =
        nmt_stacks_get(freezer->process->resolver->stacks, site->key.stack);
    uint32_t category = freezer->category_index[site->key.category];

    if (freezer->site_ref[id] || !category || (!stack->depth && stack->end != NMT_END_SITE_LIMIT))
        return freezer->site_ref[id];
    const struct nmt_ledger_site *row =
        &g_array_index(freezer->ledger->sites, struct nmt_ledger_site, id);
    struct nmt_growth growth =
        nmt_history_judge(&site->history, &account->epochs, nmt_site_size(site),
                          site->ever + site->tally.malloc.allocated_bytes);
    struct nmt_site_info copy = {
        .kind = site->key.kind,
        .origin = site->key.origin,
        .trend = growth.trend,
        .category = category - 1,
        .usage = row->usage,
        .oldest_age = row->oldest_age,
        .mean_age = (uint64_t)(row->age_sum / (double)MAX(row->usage.malloc.count, 1)),
        .growth = growth.bytes_per_second,
        .samples = row->samples,
        .resident_error = (uint64_t)(2 * sqrt(row->variance))};

    /* The history counts samples, and a sample can stand for a huge page. */
    if (site->key.kind == NMT_SITE_FAULT && nmt_site_size(site))
        copy.growth = llround((double)copy.growth * (double)row->usage.resident /
                              (double)nmt_site_size(site));
    nmt_symbolise_touch(&freezer->symboliser, site->key.stack, row->main_stack, &copy);
    g_array_append_val(freezer->info->sites, copy);
    freezer->site_ref[id] = freezer->info->sites->len;
    return freezer->site_ref[id];
}

static uint32_t copy_census_site(void *freezer, uint32_t id)
{
    return copy_site(freezer, id);
}

/* Where fault sites have the pages already, these only say what they infer. */
static void copy_runtime_sites(struct freezer *freezer)
{
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct nmt_runtime_site));
    bool has_pages = !nmt_context_measures(freezer->process->context, NMT_FIGURE_TOUCHES);
    struct nmt_process_info *info = freezer->info;

    NMT_RUNTIMES_CALL(freezer->process, list_sites, sites);
    g_array_set_size(freezer->symboliser.copied, freezer->process->resolver->frames->frames->len);
    for (guint i = 0; i < sites->len; i++) {
        struct nmt_runtime_site *site = &g_array_index(sites, struct nmt_runtime_site, i);

        if (site->category >= freezer->ledger->categories->len ||
            !freezer->category_index[site->category])
            continue;
        site->info.category = freezer->category_index[site->category] - 1;
        site->info.origin = NMT_ORIGIN_RUNTIME;
        site->info.type = nmt_snapshot_string(info->strings, site->info.type);
        site->info.usage.resident = has_pages ? site->info.inferred_bytes : 0;
        nmt_symbolise_site(&freezer->symboliser, site->stack, &site->info);
        g_array_append_val(info->sites, site->info);
    }
}

static bool extends(const struct nmt_ledger_region *last, const struct nmt_ledger_region *row)
{
    return last->region.end == row->region.start && last->category == row->category &&
           last->region.kind == row->region.kind &&
           ((nmt_region_same_mapping(&last->region, &row->region) &&
             last->region.site == row->region.site) ||
            (row->region.path && g_strcmp0(last->region.path, row->region.path) == 0));
}

static void add_part(struct freezer *freezer, struct nmt_region_info *region,
                     const struct nmt_region *piece)
{
    GArray *parts = freezer->info->parts;
    struct nmt_part_info part = {piece->start, piece->end, copy_site(freezer, piece->commit_site)};
    struct nmt_part_info *last =
        region->part_count ? &g_array_index(parts, struct nmt_part_info, parts->len - 1) : NULL;

    region->committed += piece->end - piece->start;
    /* The segments of a binary are mapped by several calls in the dynamic linker, all for one
     * reason. */
    if (region->kind == NMT_MAPPING_ELF)
        part.site_ref = region->site_ref;
    if (last && last->end == part.start && last->site_ref == part.site_ref) {
        last->end = part.end;
    } else {
        g_array_append_val(parts, part);
        region->part_count++;
    }
}

static void copy_regions(struct freezer *freezer)
{
    const struct nmt_ledger_region *rows = (const void *)freezer->ledger->regions->data;
    struct nmt_process_info *info = freezer->info;

    for (guint i = 0; i < freezer->ledger->regions->len; i++) {
        const struct nmt_region *piece = &rows[i].region;

        if (!i || !extends(&rows[i - 1], &rows[i])) {
            struct nmt_region_info fresh = {.start = piece->start,
                                            .path = nmt_snapshot_string(info->strings, piece->path),
                                            .kind = piece->kind,
                                            .category =
                                                freezer->category_index[rows[i].category] - 1,
                                            .site_ref = copy_site(freezer, piece->site),
                                            .first_part = info->parts->len};
            g_array_append_val(info->regions, fresh);
        }
        struct nmt_region_info *region =
            &g_array_index(info->regions, struct nmt_region_info, info->regions->len - 1);
        region->end = piece->end;
        region->resident += rows[i].resident;
        region->malloc_bytes += rows[i].block_bytes;
        if (piece->prot)
            add_part(freezer, region, piece);
    }
}

static void add_group(struct nmt_process_info *info, GArray *groups, char *name,
                      struct nmt_usage usage)
{
    struct nmt_group_info group = {nmt_snapshot_string(info->strings, name), usage};

    if (usage.malloc.count)
        g_array_append_val(groups, group);
    g_free(name);
}

static void copy_groups(const struct freezer *freezer)
{
    const GArray *threads = freezer->process->account->threads;
    struct nmt_process_info *info = freezer->info;

    for (guint row = 0; row < freezer->ledger->thread_resident->len; row++) {
        const struct nmt_thread_row *thread = &g_array_index(threads, struct nmt_thread_row, row);

        add_group(info, info->threads,
                  row ? g_strdup_printf("%s (%u)", thread->name, thread->tid)
                      : g_strdup("(unknown thread)"),
                  (struct nmt_usage){
                      .resident = g_array_index(freezer->ledger->thread_resident, uint64_t, row),
                      .malloc = thread->malloc});
    }
    for (unsigned class = 0; class < NMT_SIZE_CLASSES; class ++)
        add_group(info, info->sizes,
                  g_strdup_printf("up to %s", nmt_size_label(UINT64_C(1) << class).text),
                  freezer->ledger->sizes[class]);
}

static void copy_kernel_figures(struct nmt_process_info *info, const struct nmt_reading *reading,
                                uint64_t now)
{
    struct nmt_kernel_info *kernel = &info->kernel;

    *kernel =
        (struct nmt_kernel_info){.known = true,
                                 .age = nmt_excess(now, reading->started),
                                 .threads = reading->threads,
                                 .cgroup = nmt_snapshot_string(info->strings, reading->cgroup.path),
                                 .cgroup_usage = reading->cgroup.usage,
                                 .cgroup_limit = reading->cgroup.limit};
    for (guint i = 0; i < reading->vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(reading->vmas, struct nmt_vma, i);

        kernel->vm_size += vma->end - vma->start;
        kernel->rss += vma->resident;
        kernel->pss += vma->proportional;
        kernel->unshared += vma->unshared;
        kernel->swap += vma->swap;
        kernel->transparent_huge += vma->transparent_huge;
        kernel->hugetlb += vma->hugetlb;
    }
}

static struct nmt_process_info *identify(const struct nmt_process *process, uint64_t now)
{
    struct nmt_process_info *info = nmt_process_info_new();

    info->pid = (uint32_t)process->pid;
    info->comm = nmt_snapshot_string(info->strings, process->comm);
    info->began = nmt_excess(process->began, process->context->started);
    info->exited = process->exited_at;
    info->oom_killed = process->oom_killed;
    info->lost_events = process->lost_events;
    info->lost_stacks = process->lost_stacks;
    if (process->reading)
        copy_kernel_figures(info, process->reading, now);
    if (process->final_rss)
        info->kernel.rss = process->final_rss;
    return info;
}

struct nmt_ledger *nmt_freeze_ledger(struct nmt_process *process, uint64_t now)
{
    if (process->final_rss && process->reading)
        nmt_released_apply(process->released, process->reading);
    return nmt_reconcile_ledger(process, process->exited_at ? process->exited_at : now);
}

/* A dead process cannot be read again, so only its RSS says what it touched since the last time. */
static void add_since_reading(const struct nmt_process *process, struct nmt_process_info *info,
                              struct nmt_ledger *ledger)
{
    uint64_t explained =
        ledger->total.resident + (process->reading ? process->reading->repeated : 0);
    uint64_t gap = nmt_excess(process->final_rss, explained);
    uint64_t surplus = nmt_excess(explained, process->final_rss);

    if (surplus <= MAX(RSS_COUNTER_ERROR, process->final_rss / 100))
        info->kernel.rss += surplus;
    else
        nmt_process_info_warn(info,
                              "the rows hold %s more than its RSS at death: pages left after the "
                              "last reading without a call, as by reclaim or swapping",
                              nmt_size_label(surplus).text);
    g_array_index(ledger->categories, struct nmt_usage, NMT_CATEGORY_SINCE_READING).resident += gap;
    ledger->total.resident += gap;
}

static uint64_t grown(const struct nmt_process *process, uint64_t touched)
{
    const GArray *moments = process->census ? process->census->info.moments : NULL;

    if (moments && moments->len)
        return nmt_excess(process->census->info.bytes,
                          g_array_index(moments, struct nmt_census_moment, 0).bytes);
    return nmt_context_measures(process->context, NMT_FIGURE_TOUCHES)
               ? touched
               : process->account->total.malloc.bytes;
}

struct nmt_unnamed nmt_freeze_interval(struct nmt_process *process, uint64_t now)
{
    struct nmt_process_info *info = identify(process, now);
    struct nmt_symboliser symboliser =
        process->journal->fresh_entries
            ? nmt_symboliser_begin(process->resolver, info)
            : (struct nmt_symboliser){.info = info, .unnamed = nmt_unnamed_frames_new()};

    info->grown = grown(process, process->journal->touched);
    info->exact = nmt_caveats_is_exact(process);
    if (process->exited_at)
        nmt_caveats_add(process, info);
    nmt_freeze_journal(process->journal, &symboliser, true);

    struct nmt_unnamed interval = nmt_symboliser_end(&symboliser);
    interval.omits_warnings = !process->exited_at;
    return interval;
}

struct nmt_unnamed nmt_freeze_tables(struct nmt_process *process, struct nmt_ledger *ledger,
                                     uint64_t now, unsigned parts)
{
    if (process->exited_at)
        now = process->exited_at;
    nmt_account_advance(process->account, now);

    struct nmt_process_info *info = identify(process, now);
    g_autofree uint32_t *category_index = g_new0(uint32_t, ledger->categories->len);
    g_autofree uint32_t *site_ref = g_new0(uint32_t, ledger->sites->len);
    struct freezer freezer = {process,
                              ledger,
                              info,
                              nmt_symboliser_begin(process->resolver, info),
                              category_index,
                              site_ref,
                              parts & NMT_FREEZE_SITES};

    if (process->final_rss)
        add_since_reading(process, info, ledger);
    nmt_freeze_peak(process, ledger, info);
    nmt_freeze_death(process, ledger, info);
    info->cmdline = nmt_snapshot_string(info->strings, process->cmdline);
    info->has_start = process->resident_at_start;
    info->grown = grown(process, ledger->touched);
    info->total = ledger->total;
    for (guint i = 0; i < process->allocators->len; i++)
        g_array_append_vals(info->allocators, &process->allocators->pdata[i], 1);
    copy_categories(&freezer);
    for (uint32_t id = 1; id < ledger->sites->len; id++)
        if (was_used(&g_array_index(ledger->sites, struct nmt_ledger_site, id).usage))
            copy_site(&freezer, id);
    if (freezer.with_sites)
        copy_runtime_sites(&freezer);
    copy_regions(&freezer);
    copy_groups(&freezer);
    nmt_freeze_heap(process, &(struct nmt_site_copier){copy_census_site, &freezer}, info);
    nmt_sharing_freeze(process, &(struct nmt_site_copier){copy_census_site, &freezer}, info);
    if (parts & NMT_FREEZE_TIMELINE)
        nmt_freeze_journal(process->journal, &freezer.symboliser, false);
    nmt_caveats_add(process, info);
    nmt_unmatched_warn(process, info, now);
    NMT_RUNTIMES_CALL(process, freeze, ledger, info);
    nmt_ledger_free(ledger);
    return nmt_symboliser_end(&freezer.symboliser);
}

struct nmt_snapshot *nmt_freeze_begin(const struct nmt_context *context, uint64_t now)
{
    struct nmt_snapshot *snapshot = nmt_snapshot_new();

    snapshot->level = nmt_meter_level(context->meter);
    snapshot->figures = context->meter->figures;
    snapshot->is_system = context->is_system;
    snapshot->is_service = context->options.is_service;
    snapshot->started = context->started_wall;
    snapshot->duration = nmt_excess(now, context->started);
    snapshot->time = g_get_real_time();
    snapshot->host = nmt_snapshot_string(snapshot->strings, context->host ? context->host : "");
    snapshot->kernel =
        nmt_snapshot_string(snapshot->strings, context->kernel ? context->kernel : "");
    return snapshot;
}
