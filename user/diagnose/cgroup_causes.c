#include "diagnose/cgroup_causes.h"

#include "base/arithmetic.h"
#include "diagnose/cgroup_words.h"
#include "diagnose/review.h"

#define MOST_GROWTH (INT64_C(1) << 50)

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
                                  const struct nmt_cause *cause)
{
    const struct nmt_cgroup_info *cgroup = cause->cgroup;
    const struct nmt_charge *charge = cause->charge;
    bool knows_mapped = false;

    for (guint i = 0; i < cgroup->holdings->len; i++)
        knows_mapped |= nmt_charge_at(cgroup->holdings, i)->is_mapped;
    uint64_t mapped = charge->is_mapped ? in_rss(snapshot, charge->name)
                      : charge->kind == NMT_CHARGE_SHARED && !charge->count && !knows_mapped
                          ? shared_in_rss(snapshot)
                          : 0;
    return mapped > cause->bytes / 2 ? 0 : cause->bytes - mapped;
}

static struct nmt_cause *find_like(GArray *drafts, const struct nmt_charge *charge)
{
    for (guint i = 0; charge->pid && i < drafts->len; i++) {
        struct nmt_cause *draft = &g_array_index(drafts, struct nmt_cause, i);

        if (draft->charge->kind == charge->kind && draft->charge->is_mapped == charge->is_mapped &&
            draft->charge->pid && g_str_equal(draft->charge->name, charge->name) &&
            g_strcmp0(draft->charge->comm, charge->comm) == 0)
            return draft;
    }
    return NULL;
}

/* Workers that hold the same are summed, under the one that holds most. */
static void add(GArray *drafts, const struct nmt_snapshot *snapshot,
                const struct nmt_process_info *process, const struct nmt_cgroup_info *cgroup,
                const struct nmt_charge *charge)
{
    const struct nmt_process_info *subject = subject_of(snapshot, cgroup, charge->pid);

    if (kind_of(charge) == NMT_CAUSE_KIND_COUNT || !subject || (process && subject != process) ||
        (charge->is_mapped && charge->bytes < NMT_MIB))
        return;
    struct nmt_cause *draft = find_like(drafts, charge);
    if (!draft) {
        struct nmt_cause first = {.process = subject,
                                  .cgroup = cgroup,
                                  .charge = charge,
                                  .kind = kind_of(charge),
                                  .has_growth = cgroup->watched};

        g_array_append_val(drafts, first);
        draft = &g_array_index(drafts, struct nmt_cause, drafts->len - 1);
    } else {
        if (!draft->pids)
            draft->pids = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                              &draft->charge->pid, 1);
        g_array_append_vals(draft->pids, &charge->pid, 1);
    }
    draft->bytes += charge->bytes;
    draft->count += charge->count;
    /* The figures may come from a file. */
    draft->growth += CLAMP(charge->growth, -MOST_GROWTH, MOST_GROWTH);
    /* One mapped segment has its size already, and only fills. */
    draft->is_growing |= charge->is_growing && !(charge->is_mapped && charge->count == 1);
}

void nmt_cgroup_causes_add(GArray *causes, const struct nmt_snapshot *snapshot,
                           const struct nmt_process_info *process)
{
    for (guint i = 0; i < snapshot->cgroups->len; i++) {
        const struct nmt_cgroup_info *cgroup = nmt_cgroup_at(snapshot->cgroups, i);
        g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(struct nmt_cause));

        for (guint k = 0; k < MIN(cgroup->holdings->len, NMT_MAX_HOLDINGS); k++)
            add(drafts, snapshot, process, cgroup, nmt_charge_at(cgroup->holdings, k));
        for (guint k = 0; cgroup->is_own && k < MIN(cgroup->rows->len, NMT_MAX_HOLDINGS); k++)
            if (!nmt_charge_at(cgroup->rows, k)->count)
                add(drafts, snapshot, process, cgroup, nmt_charge_at(cgroup->rows, k));
        for (guint k = 0; k < drafts->len; k++) {
            struct nmt_cause cause = g_array_index(drafts, struct nmt_cause, k);

            cause.bytes = bytes_outside_rss(snapshot, &cause);
            cause.is_growing &= cause.growth > 0;
            if (cause.bytes < (cause.is_growing ? 1 : NMT_MIN_NOTABLE_BYTES)) {
                g_clear_pointer(&cause.pids, g_array_unref);
                continue;
            }
            cause.sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
            nmt_cgroup_cause_put_in_words(&cause);
            g_array_append_val(causes, cause);
        }
    }
}
