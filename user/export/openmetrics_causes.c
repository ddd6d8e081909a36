#include "export/openmetrics_causes.h"

#include "diagnose/causes.h"
#include "export/openmetrics_cgroup.h"
#include "export/series.h"

enum metric {
    LIVE,
    LOST,
    RESIDENT,
    GROWTH,
    METRIC_COUNT
};

static const struct nmt_metric metrics[METRIC_COUNT + 1] = {
    [LIVE] = {"live_bytes", NMT_METRIC_AMOUNT, "In live blocks, at the last census."},
    [LOST] = {"lost_bytes", NMT_METRIC_AMOUNT, "In blocks that nothing points to."},
    [RESIDENT] = {"resident_bytes", NMT_METRIC_AMOUNT,
                  "What the cause holds. Unless the basis is measured, its function is inferred."},
    [GROWTH] = {"growth_bytes_per_second", NMT_METRIC_AMOUNT,
                "As estimated; 0 unless the growth is beyond doubt."}};

static void add_cause(struct nmt_series *series, const char *process, const struct nmt_cause *cause)
{
    const char *const pairs[][2] = {{"kind", nmt_cause_kind_names[cause->kind]},
                                    {"function", cause->function},
                                    {"basis", nmt_basis_names[cause->basis]},
                                    {"holder", cause->holder}};
    g_autofree char *labels = g_strdup(process);
    struct nmt_figures figures = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autofree char *fewer = labels;

        labels = nmt_series_label(fewer, pairs[i][0], pairs[i][1] ? pairs[i][1] : "");
    }
    nmt_figures_set(&figures, RESIDENT, cause->bytes);
    if (cause->has_growth)
        nmt_figures_set(&figures, GROWTH, cause->is_growing ? (uint64_t)cause->growth : 0);
    nmt_series_add(series, labels, 0, &figures);
}

void nmt_openmetrics_causes(FILE *stream, const struct nmt_snapshot *snapshot,
                            const GPtrArray *processes, guint most)
{
    g_autoptr(nmt_series_t) heaps = nmt_series_new(metrics);
    g_autoptr(nmt_series_t) all_causes = nmt_series_new(metrics);

    for (guint i = 0; i < MIN(processes->len, most); i++) {
        const struct nmt_process_info *process = processes->pdata[i];
        struct nmt_figures figures = {0};

        if (!process->census.is_taken)
            continue;
        g_autofree char *pid = g_strdup_printf("pid=\"%u\"", process->pid);
        g_autofree char *names = nmt_series_label(pid, "comm", process->comm);
        g_autofree char *labels = nmt_openmetrics_container_labels(names, process->kernel.cgroup);
        g_autoptr(GArray) causes = nmt_causes(snapshot, process);
        nmt_figures_set(&figures, LIVE, process->census.bytes);
        if (process->census.knows_lost)
            nmt_figures_set(&figures, LOST, process->census.lost_bytes);
        nmt_series_add(heaps, labels, 0, &figures);
        for (guint k = 0; k < MIN(causes->len, NMT_SHOWN_CAUSES); k++)
            add_cause(all_causes, labels, nmt_cause_at(causes, k));
    }
    nmt_series_write(stream, heaps, "nmtrace_heap");
    nmt_series_write(stream, all_causes, "nmtrace_cause");
}
