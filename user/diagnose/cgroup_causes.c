#include "diagnose/cgroup_causes.h"

#include "base/arithmetic.h"
#include "diagnose/cgroup_words.h"
#include "diagnose/review.h"

/* NMT_CAUSE_KIND_COUNT for what the processes' own causes explain, or nothing can. */
static enum nmt_cause_kind kind_of(const struct nmt_charge *charge)
{
    switch (charge->kind) {
    case NMT_CHARGE_SHARED:
    case NMT_CHARGE_MEMFD:
    case NMT_CHARGE_TMPFS:
        return NMT_CAUSE_SHARED;
    case NMT_CHARGE_CACHE:
    case NMT_CHARGE_DIRTY:
    case NMT_CHARGE_KERNEL_CACHE:
        return NMT_CAUSE_CACHE;
    case NMT_CHARGE_SOCKETS:
    case NMT_CHARGE_UNIX_SOCKETS:
    case NMT_CHARGE_PAGE_TABLES:
    case NMT_CHARGE_KERNEL_STACKS:
    case NMT_CHARGE_KERNEL:
        return NMT_CAUSE_KERNEL;
    default:
        return NMT_CAUSE_KIND_COUNT;
    }
}

/* The holder, if it is a target; or else the first target in the cgroup; or NULL. */
static const struct nmt_process_info *subject_of(const struct nmt_snapshot *snapshot,
                                                 const struct nmt_cgroup_info *cgroup, uint32_t pid)
{
    const struct nmt_process_info *holder = NULL;
    const struct nmt_process_info *member = NULL;

    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        if (process->pid == pid && (!holder || holder->began < process->began))
            holder = process;
        if (cgroup->is_own && cgroup->path && (!member || (member->exited && !process->exited)) &&
            nmt_cgroup_is_within(process->kernel.cgroup, cgroup->path))
            member = process;
    }
    return holder ? holder : member;
}

/* Of the shared memory whose name fits `pattern`, summed over the processes that map it. */
static uint64_t in_rss(const struct nmt_snapshot *snapshot, const char *pattern)
{
    g_autoptr(GPatternSpec) names = g_pattern_spec_new(pattern);
    uint64_t bytes = 0;

    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        for (guint k = 0; k < process->regions->len; k++) {
            const struct nmt_region_info *region =
                &g_array_index(process->regions, struct nmt_region_info, k);
            g_autofree char *deleted =
                region->path ? g_strconcat(region->path, " (deleted)", NULL) : NULL;

            if (deleted && (g_pattern_spec_match_string(names, region->path) ||
                            g_pattern_spec_match_string(names, deleted)))
                bytes += region->resident;
        }
    }
    return bytes;
}

static uint64_t shared_in_rss(const struct nmt_snapshot *snapshot)
{
    uint64_t bytes = 0;

    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        for (guint k = 0; k < process->categories->len; k++)
            if (g_str_equal(nmt_process_category(process, k)->name, "Shared Memory"))
                bytes += nmt_process_category(process, k)->usage.resident;
    }
    return bytes;
}

/* What is mapped and resident is a cause already. Only root can tell which files those are. */
static uint64_t bytes_outside_rss(const struct nmt_snapshot *snapshot,
                                  const struct nmt_cgroup_info *cgroup,
                                  const struct nmt_charge *charge)
{
    bool knows_mapped = false;

    for (guint i = 0; i < cgroup->holdings->len; i++)
        knows_mapped |= nmt_charge_at(cgroup->holdings, i)->is_mapped;
    uint64_t mapped = charge->is_mapped ? in_rss(snapshot, charge->name)
                      : charge->kind == NMT_CHARGE_SHARED && !charge->count && !knows_mapped
                          ? shared_in_rss(snapshot)
                          : 0;
    return mapped > charge->bytes / 2 ? 0 : charge->bytes - mapped;
}

static void add(GArray *causes, const struct nmt_snapshot *snapshot,
                const struct nmt_process_info *process, const struct nmt_cgroup_info *cgroup,
                const struct nmt_charge *charge)
{
    uint64_t least = charge->is_growing ? 1 : NMT_MIN_NOTABLE_BYTES;

    if (kind_of(charge) == NMT_CAUSE_KIND_COUNT || charge->bytes < least ||
        subject_of(snapshot, cgroup, charge->pid) != process)
        return;
    struct nmt_cause cause = {.process = process,
                              .cgroup = cgroup,
                              .charge = charge,
                              .kind = kind_of(charge),
                              .bytes = bytes_outside_rss(snapshot, cgroup, charge),
                              .count = charge->count,
                              .has_growth = cgroup->watched,
                              .is_growing = charge->is_growing && charge->growth > 0,
                              .growth = charge->growth};

    if (cause.bytes < least)
        return;
    cause.sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    nmt_cgroup_cause_put_in_words(&cause);
    g_array_append_val(causes, cause);
}

void nmt_cgroup_causes_add(GArray *causes, const struct nmt_snapshot *snapshot,
                           const struct nmt_process_info *process)
{
    for (guint i = 0; i < snapshot->cgroups->len; i++) {
        const struct nmt_cgroup_info *cgroup = nmt_cgroup_at(snapshot->cgroups, i);

        for (guint k = 0; k < cgroup->holdings->len; k++)
            add(causes, snapshot, process, cgroup, nmt_charge_at(cgroup->holdings, k));
        for (guint k = 0; cgroup->is_own && k < cgroup->rows->len; k++)
            if (!nmt_charge_at(cgroup->rows, k)->count)
                add(causes, snapshot, process, cgroup, nmt_charge_at(cgroup->rows, k));
    }
}
