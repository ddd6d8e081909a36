#include "export/openmetrics_cgroup.h"

#include "base/arithmetic.h"
#include "base/container.h"
#include "export/series.h"

#define MOST_HOLDINGS 16

enum metric {
    BYTES,
    GROWTH,
    RECLAIMABLE,
    HEADROOM,
    TIME_LEFT,
    OOM_KILLS,
    WARNINGS,
    METRIC_COUNT
};

static const struct nmt_metric metrics[METRIC_COUNT + 1] = {
    [BYTES] = {"bytes", NMT_METRIC_AMOUNT, "What it holds. A cgroup's rows add up to its usage."},
    [GROWTH] = {"growth_bytes_per_second", NMT_METRIC_AMOUNT,
                "As estimated; 0 unless the growth is beyond doubt."},
    [RECLAIMABLE] = {"reclaimable_bytes", NMT_METRIC_AMOUNT,
                     "What the kernel can take back without swap, as estimated."},
    [HEADROOM] = {"headroom_bytes", NMT_METRIC_SHARED,
                  "What its limits leave, once that is taken back."},
    [TIME_LEFT] = {"time_to_limit_seconds", NMT_METRIC_SHARED,
                   "As estimated; absent unless it is filling beyond doubt."},
    [OOM_KILLS] = {"oom_kills_total", NMT_METRIC_COUNTER, "Since the cgroup was made."},
    [WARNINGS] = {"warnings", NMT_METRIC_AMOUNT, "Why its ledger is partial, in text or JSON."}};

char *nmt_openmetrics_container_labels(const char *labels, const char *path)
{
    struct nmt_container container = nmt_container_of(path);
    g_autofree char *with_id =
        *container.id ? nmt_series_label(labels, "container_id", container.id) : g_strdup(labels);

    return *container.pod ? nmt_series_label(with_id, "pod_uid", container.pod)
                          : g_steal_pointer(&with_id);
}

char *nmt_openmetrics_cgroup_labels(const char *path)
{
    g_autofree char *labels = nmt_series_label("", "cgroup", path ? path : "(unknown)");

    return nmt_openmetrics_container_labels(labels, path);
}

/* A row's labels are only those that last. Names of files and holders are for holdings. */
static void add_charge(struct nmt_series *series, const char *labels,
                       const struct nmt_cgroup_info *cgroup, const struct nmt_charge *charge,
                       bool is_named)
{
    g_autofree char *kind = nmt_series_label(labels, "kind", nmt_charge_kind_names[charge->kind]);
    g_autofree char *name = nmt_series_label(kind, "name", charge->name);
    g_autofree char *holder = nmt_series_label(name, "comm", charge->comm ? charge->comm : "");
    struct nmt_figures figures = {0};

    nmt_figures_set(&figures, BYTES, charge->bytes);
    if (cgroup->watched)
        nmt_figures_set(&figures, GROWTH, charge->is_growing ? (uint64_t)charge->growth : 0);
    nmt_series_add(series, is_named ? holder : kind, charge->bytes, &figures);
}

static void add_totals(struct nmt_series *series, const char *labels,
                       const struct nmt_cgroup_info *cgroup)
{
    double seconds_left = nmt_cgroup_seconds_left(cgroup);
    struct nmt_figures figures = {0};

    if (cgroup->version) {
        nmt_figures_set(&figures, RECLAIMABLE, cgroup->reclaimable);
        nmt_figures_set(&figures, OOM_KILLS, cgroup->oom_kills);
    }
    if (cgroup->limit)
        nmt_figures_set(&figures, HEADROOM, cgroup->headroom);
    if (seconds_left >= 0)
        nmt_figures_set(&figures, TIME_LEFT, (uint64_t)MIN(seconds_left, 1e15));
    nmt_figures_set(&figures, WARNINGS, cgroup->warnings->len);
    nmt_series_add(series, labels, 0, &figures);
}

static int largest_first(const void *one, const void *other)
{
    return NMT_COMPARE((*(const struct nmt_cgroup_info *const *)other)->usage,
                       (*(const struct nmt_cgroup_info *const *)one)->usage);
}

/* Those that are filling, the soonest first; then by the share of the limit that is left. */
static int nearest_limit_first(const void *one, const void *other)
{
    const struct nmt_cgroup_info *a = *(const void *const *)one;
    const struct nmt_cgroup_info *b = *(const void *const *)other;
    double a_seconds = nmt_cgroup_seconds_left(a);
    double b_seconds = nmt_cgroup_seconds_left(b);

    if ((a_seconds < 0) != (b_seconds < 0))
        return a_seconds < 0 ? 1 : -1;
    return a_seconds != b_seconds ? NMT_COMPARE(a_seconds, b_seconds)
                                  : NMT_COMPARE((double)a->headroom / (double)a->limit,
                                                (double)b->headroom / (double)b->limit);
}

/* The largest, and as many again that are near a limit: a small container is killed as surely. */
static GPtrArray *choose_cgroups(const struct nmt_snapshot *snapshot, guint most)
{
    GPtrArray *chosen = g_ptr_array_new();
    g_autoptr(GPtrArray) limited = g_ptr_array_new();

    for (guint i = 0; i < snapshot->cgroups->len; i++)
        g_ptr_array_add(chosen, (void *)nmt_cgroup_at(snapshot->cgroups, i));
    g_ptr_array_sort(chosen, largest_first);
    while (chosen->len > most) {
        struct nmt_cgroup_info *cgroup = g_ptr_array_steal_index(chosen, chosen->len - 1);

        if (cgroup->limit)
            g_ptr_array_add(limited, cgroup);
    }
    g_ptr_array_sort(limited, nearest_limit_first);
    for (guint i = 0; i < MIN(limited->len, most); i++)
        g_ptr_array_add(chosen, limited->pdata[i]);
    return chosen;
}

void nmt_openmetrics_ledgers(FILE *stream, const struct nmt_snapshot *snapshot, guint most)
{
    g_autoptr(GPtrArray) cgroups = choose_cgroups(snapshot, most);
    g_autoptr(nmt_series_t) totals = nmt_series_new(metrics);
    g_autoptr(nmt_series_t) rows = nmt_series_new(metrics);
    g_autoptr(nmt_series_t) holdings = nmt_series_new(metrics);

    for (guint i = 0; i < cgroups->len; i++) {
        const struct nmt_cgroup_info *cgroup = cgroups->pdata[i];
        g_autofree char *labels = nmt_openmetrics_cgroup_labels(cgroup->path);
        g_autofree char *rest =
            g_strconcat(labels, ",kind=\"(other)\",name=\"(other)\",comm=\"(other)\"", NULL);
        g_autoptr(nmt_series_t) all = nmt_series_new(metrics);

        add_totals(totals, labels, cgroup);
        for (guint k = 0; k < cgroup->rows->len; k++)
            add_charge(rows, labels, cgroup, nmt_charge_at(cgroup->rows, k), false);
        for (guint k = 0; k < cgroup->holdings->len; k++)
            add_charge(all, labels, cgroup, nmt_charge_at(cgroup->holdings, k), true);
        nmt_series_add_highest(holdings, all, MOST_HOLDINGS, rest);
    }
    nmt_series_write(stream, totals, "nmtrace_cgroup");
    nmt_series_write(stream, rows, "nmtrace_cgroup_row");
    nmt_series_write(stream, holdings, "nmtrace_cgroup_holding");
}
