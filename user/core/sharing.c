#include "core/sharing.h"

#define MAX_WRITES 20000

static struct nmt_sharing_figures figures_of(const struct nmt_reading *reading)
{
    struct nmt_sharing_figures figures = {.time = reading->started};

    for (guint i = 0; i < reading->vmas->len; i++)
        figures.anonymous += g_array_index(reading->vmas, struct nmt_vma, i).anonymous;
    if (reading->inheritance.parent)
        figures.copied = nmt_spans_measure(reading->inheritance.copied, 0, UINT64_MAX);
    return figures;
}

/* A worker that has just begun grows and copies, however sound it is. */
void nmt_sharing_note_reading(struct nmt_process *process, const struct nmt_reading *reading)
{
    if (!process->reading && process->predates_trace && !process->is_forked)
        process->first_figures = figures_of(reading);
}

void nmt_sharing_note_fault(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    if (!process->reading || !process->reading->inheritance.parent)
        return;
    if (!process->writers)
        process->writers = g_hash_table_new(NULL, NULL);
    if (g_hash_table_size(process->writers) == MAX_WRITES)
        return;
    struct nmt_site_key key = {
        nmt_resolver_whole_function(process->resolver, nmt_process_stack(process, event, size)),
        NMT_CATEGORY_HEAP, NMT_SITE_FAULT, NMT_ORIGIN_BUILTIN};

    g_hash_table_insert(process->writers, GSIZE_TO_POINTER(nmt_page_floor(event->address)),
                        GUINT_TO_POINTER(nmt_account_site_id(process->account, key)));
}

static void freeze_writers(const struct nmt_process *process, const struct nmt_site_copier *copier,
                           GArray *writers)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;
    void *site;

    g_hash_table_iter_init(&iterator, process->writers);
    for (void *page; g_hash_table_iter_next(&iterator, &page, &site);)
        if (nmt_ranges_find(process->reading->inheritance.copied, GPOINTER_TO_SIZE(page)))
            g_hash_table_insert(
                counts, site,
                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, site)) + 1));
    g_hash_table_iter_init(&iterator, counts);
    for (void *count; g_hash_table_iter_next(&iterator, &site, &count);) {
        struct nmt_group_site writer = {.site_ref =
                                            copier->copy(copier->data, GPOINTER_TO_UINT(site)),
                                        .samples = GPOINTER_TO_SIZE(count)};

        if (writer.site_ref)
            g_array_append_val(writers, writer);
    }
}

static void share_regions(const GArray *vmas, GArray *regions)
{
    for (guint i = 0; i < regions->len; i++) {
        struct nmt_region_info *region = &g_array_index(regions, struct nmt_region_info, i);
        double resident = 0;
        double proportional = 0;

        for (guint k = nmt_ranges_search(vmas, region->start);
             k < vmas->len && g_array_index(vmas, struct nmt_vma, k).start < region->end; k++) {
            resident += (double)g_array_index(vmas, struct nmt_vma, k).resident;
            proportional += (double)g_array_index(vmas, struct nmt_vma, k).proportional;
        }
        region->proportional =
            resident > 0 ? (uint64_t)((double)region->resident * MIN(proportional / resident, 1))
                         : 0;
    }
}

void nmt_sharing_freeze(const struct nmt_process *process, const struct nmt_site_copier *copier,
                        struct nmt_process_info *info)
{
    const struct nmt_reading *reading = process->reading;

    /* One that was forked just now may have had a census and no reading. */
    if (process->census)
        info->sharing.parent = (uint32_t)process->census->inheritance.parent;
    if (!reading)
        return;

    struct nmt_sharing_figures now = figures_of(reading);
    struct nmt_sharing_figures first = process->first_figures;
    info->sharing = (struct nmt_sharing_info){
        now.anonymous,
        (uint32_t)reading->inheritance.parent,
        reading->inheritance.parent ? nmt_spans_measure(reading->inheritance.shared, 0, UINT64_MAX)
                                    : 0,
        now.copied,
        first.time && now.time > first.time + NMT_SECOND / 2 ? now.time - first.time : 0,
        first.anonymous,
        first.copied,
        info->sharing.writers};
    share_regions(reading->vmas, info->regions);
    if (process->writers && reading->inheritance.parent)
        freeze_writers(process, copier, info->sharing.writers);
}
