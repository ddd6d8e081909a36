#include "diagnose/peak_bounds.h"

#include "base/arithmetic.h"

void nmt_peak_add_old_heap(struct nmt_breakdown *breakdown, enum nmt_side side,
                           const struct nmt_process_info *process)
{
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);

        if (g_str_equal(category->name, nmt_category_names[NMT_CATEGORY_BEFORE_ATTACH]))
            nmt_breakdown_add_other(
                breakdown, side, "Resident from before the attach",
                (struct nmt_amount){MAX(category->resident_at_start, category->usage.resident), 0});
    }
}

static uint64_t own_peak(const struct nmt_usage *usage, enum nmt_peak_kind kind)
{
    return usage->malloc.peak_bytes +
           (kind == NMT_PEAK_WITH_MAPPINGS ? usage->mmap.peak_committed : 0);
}

static bool may_be_in_peak(const char *category)
{
    return !g_strv_contains((const char *const[]){nmt_category_names[NMT_CATEGORY_ALLOCATOR],
                                                  nmt_category_names[NMT_CATEGORY_THREAD], "Code",
                                                  "Mapped File", "Shared Memory", NULL},
                            category);
}

/* From the own peaks of the sites that are not spared, and of their categories. */
static struct nmt_bounds bound_unspared(nmt_ignored_t *ignored,
                                        const struct nmt_process_info *process,
                                        enum nmt_peak_kind kind)
{
    g_autoptr(nmt_own_code_t) own = nmt_own_code_new(process);
    g_autofree uint64_t *sums = g_new0(uint64_t, process->categories->len + 1);
    g_autofree bool *has_sites = g_new0(bool, process->categories->len + 1);
    struct nmt_bounds bounds = {0};
    uint64_t live = 0;

    for (guint ref = 1; ref <= process->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(process, ref);
        bool counts_mappings = may_be_in_peak(nmt_process_category(process, site->category)->name);

        has_sites[site->category] = true;
        if (nmt_ignores_site(ignored, process, site, nmt_own_frame_of(own, site).depth))
            continue;
        sums[site->category] += own_peak(&site->usage, counts_mappings ? kind : NMT_PEAK_OF_MALLOC);
        live += site->usage.malloc.bytes;
        bounds.least = MAX(bounds.least, MAX(live, site->usage.malloc.peak_bytes));
    }
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_category_info *category = nmt_process_category(process, i);
        uint64_t whole =
            own_peak(&category->usage, may_be_in_peak(category->name) ? kind : NMT_PEAK_OF_MALLOC);

        if (has_sites[i])
            bounds.most += MIN(sums[i], whole);
        else if (!nmt_ignores_name(ignored, category->name))
            bounds.most += whole;
    }
    return bounds;
}

struct nmt_bounds nmt_peak_bounds(nmt_ignored_t *ignored, const struct nmt_process_info *process,
                                  enum nmt_peak_kind kind)
{
    g_autoptr(nmt_breakdown_t) then = nmt_breakdown_new(ignored);

    nmt_peak_add(then, NMT_NEW, process, kind);
    uint64_t unspared = then->totals[NMT_NEW].bytes;
    struct nmt_bounds bounds = {unspared, unspared};
    if (then->spared[NMT_NEW]) {
        bounds = bound_unspared(ignored, process, kind);
        bounds.least = MAX(bounds.least, unspared);
        bounds.most = CLAMP(bounds.most, bounds.least, unspared + then->spared[NMT_NEW]);
    }
    nmt_peak_add_old_heap(then, NMT_OLD, process);
    bounds.least += then->totals[NMT_OLD].bytes;
    bounds.most += then->totals[NMT_OLD].bytes;
    return bounds;
}
