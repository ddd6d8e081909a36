#include "base/arithmetic.h"
#include "base/clock.h"
#include "export/exports.h"
#include "export/openmetrics_causes.h"
#include "export/openmetrics_cgroup.h"
#include "export/series.h"
#include "snapshot/staleness.h"

#define MOST_ROWS 50 /* processes, cgroups, and names of exited processes */
#define MOST_CATEGORIES 32
#define REST "(other)"

enum metric {
    RESERVED,
    COMMITTED,
    RESIDENT,
    PEAK_RESIDENT,
    PROPORTIONAL,
    SWAP,
    MALLOC_BYTES,
    MALLOC_BLOCKS,
    MALLOC_PEAK,
    ALLOCATIONS,
    ALLOCATED_BYTES,
    MMAP_PEAK,
    THREADS,
    PROCESSES,
    LEFT_OUT,
    CHARGED,
    LIMIT,
    EXACT,
    EXITED,
    STALE,
    WARNINGS,
    LOST_EVENTS,
    LOST_STACKS,
    EXITS,
    OOM_KILLS,
    INFO,
    STARTED,
    DURATION,
    METRIC_COUNT
};
G_STATIC_ASSERT(METRIC_COUNT <= NMT_SERIES_MAX_METRICS);

static const struct nmt_metric metrics[METRIC_COUNT + 1] = {
    [RESERVED] = {"reserved_bytes", NMT_METRIC_AMOUNT, "Address space."},
    [COMMITTED] = {"committed_bytes", NMT_METRIC_AMOUNT, "Mapped with any access."},
    [RESIDENT] = {"resident_bytes", NMT_METRIC_AMOUNT, "In RAM, shared pages included."},
    [PEAK_RESIDENT] = {"peak_resident_bytes", NMT_METRIC_PEAK, "The largest RSS of any one."},
    [PROPORTIONAL] = {"proportional_bytes", NMT_METRIC_AMOUNT,
                      "In RAM, with each shared page divided among the processes that map it."},
    [SWAP] = {"swap_bytes", NMT_METRIC_AMOUNT, "In swap."},
    [MALLOC_BYTES] = {"malloc_bytes", NMT_METRIC_AMOUNT, "Requested size of the live blocks."},
    [MALLOC_BLOCKS] = {"malloc_blocks", NMT_METRIC_AMOUNT, "Live blocks."},
    [MALLOC_PEAK] = {"malloc_peak_bytes", NMT_METRIC_PEAK, "The most that was ever live."},
    [ALLOCATIONS] = {"allocation_bytes", NMT_METRIC_SUMMARY_COUNT,
                     "Successful allocating calls, and the sizes that they asked for."},
    [ALLOCATED_BYTES] = {NULL, NMT_METRIC_SUMMARY_SUM, ""},
    [MMAP_PEAK] = {"mmap_peak_committed_bytes", NMT_METRIC_PEAK,
                   "The most that mappings ever had committed, net of malloc blocks."},
    [THREADS] = {"threads", NMT_METRIC_AMOUNT, "Threads."},
    [PROCESSES] = {"processes", NMT_METRIC_AMOUNT, "Processes that the figures cover."},
    [LEFT_OUT] = {"processes_left_out", NMT_METRIC_AMOUNT, "Exited processes with no series."},
    [CHARGED] = {"charged_bytes", NMT_METRIC_SHARED,
                 "What the kernel charges to it, with page cache and child cgroups."},
    [LIMIT] = {"limit_bytes", NMT_METRIC_SHARED, "Its memory limit."},
    [EXACT] = {"exact", NMT_METRIC_FLAG, "0 if any allocation or mapping may have been missed."},
    [EXITED] = {"exited", NMT_METRIC_FLAG, "1 if the figures are what it held when it ended."},
    [STALE] = {"resident_stale", NMT_METRIC_FLAG,
               "1 if RSS changed by over 2% between the reading of its categories and its death."},
    [WARNINGS] = {"warnings", NMT_METRIC_AMOUNT, "Warnings in its text or JSON report."},
    [LOST_EVENTS] = {"lost_events_total", NMT_METRIC_COUNTER, "Events that were lost."},
    [LOST_STACKS] = {"lost_stacks_total", NMT_METRIC_COUNTER, "Events that lost only their stack."},
    [EXITS] = {"exits_total", NMT_METRIC_COUNTER, "Processes that ended."},
    [OOM_KILLS] = {"oom_kills_total", NMT_METRIC_COUNTER, "Processes that the OOM killer ended."},
    [INFO] = {"info", NMT_METRIC_FLAG, "The level, host and kernel of the trace."},
    [STARTED] = {"start_time_seconds", NMT_METRIC_SHARED, "When tracing began, since the epoch."},
    [DURATION] = {"duration_seconds", NMT_METRIC_SHARED, "How long it has traced."}};

static void set_allocations(struct nmt_figures *figures, uint64_t count, uint64_t bytes)
{
    nmt_figures_set(figures, ALLOCATIONS, count);
    nmt_figures_set(figures, ALLOCATED_BYTES, bytes);
}

/* What was not measured has no series, rather than one of zeroes. */
static struct nmt_figures usage_figures(const struct nmt_snapshot *snapshot,
                                        const struct nmt_process_info *process,
                                        const struct nmt_usage *usage)
{
    struct nmt_figures figures = {0};

    nmt_figures_set(&figures, RESERVED, nmt_usage_reserved(usage));
    nmt_figures_set(&figures, COMMITTED, nmt_usage_committed(usage));
    if (process->kernel.known)
        nmt_figures_set(&figures, RESIDENT, usage->resident);
    if (nmt_snapshot_has(snapshot, NMT_FIGURE_HISTORY))
        nmt_figures_set(&figures, MMAP_PEAK, usage->mmap.peak_committed);
    if (nmt_export_has_malloc(snapshot, process)) {
        nmt_figures_set(&figures, MALLOC_BYTES, usage->malloc.bytes);
        nmt_figures_set(&figures, MALLOC_BLOCKS, usage->malloc.count);
        nmt_figures_set(&figures, MALLOC_PEAK, usage->malloc.peak_bytes);
        set_allocations(&figures, usage->malloc.allocations, usage->malloc.allocated_bytes);
    }
    return figures;
}

static struct nmt_figures process_figures(const struct nmt_snapshot *snapshot,
                                          const struct nmt_process_info *process)
{
    struct nmt_figures figures = usage_figures(snapshot, process, &process->total);

    if (process->kernel.pss)
        nmt_figures_set(&figures, PROPORTIONAL, process->kernel.pss);
    if (process->kernel.known) {
        nmt_figures_set(&figures, SWAP, process->kernel.swap);
        nmt_figures_set(&figures, THREADS, process->kernel.threads);
        nmt_figures_set(&figures, STALE, nmt_process_is_stale(process));
    }
    nmt_figures_set(&figures, EXACT, process->exact);
    nmt_figures_set(&figures, EXITED, process->exited);
    nmt_figures_set(&figures, WARNINGS, process->warnings->len);
    nmt_figures_set(&figures, LOST_EVENTS, process->lost_events);
    nmt_figures_set(&figures, LOST_STACKS, process->lost_stacks);
    return figures;
}

static int compare_sizes(const void *one, const void *other)
{
    const struct nmt_process_info *a = *(const void *const *)one;
    const struct nmt_process_info *b = *(const void *const *)other;

    return a->total.resident != b->total.resident
               ? NMT_COMPARE(b->total.resident, a->total.resident)
               : NMT_COMPARE(a->pid, b->pid);
}

/*
 * Largest first, and only the latest holder of each pid. Exited processes are shown only by a
 * trace that has ended with them.
 */
static GPtrArray *current_processes(const struct nmt_snapshot *snapshot)
{
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    GPtrArray *current = g_ptr_array_new();
    bool only_live = snapshot->is_system;
    GHashTableIter iterator;
    void *latest;

    for (guint i = 0; i < snapshot->processes->len; i++)
        only_live |= !((const struct nmt_process_info *)snapshot->processes->pdata[i])->exited;
    for (guint i = 0; i < snapshot->processes->len; i++) {
        struct nmt_process_info *process = snapshot->processes->pdata[i];
        const struct nmt_process_info *rival =
            g_hash_table_lookup(by_pid, GUINT_TO_POINTER(process->pid));

        if (!(only_live && process->exited) && (!rival || rival->began <= process->began))
            g_hash_table_insert(by_pid, GUINT_TO_POINTER(process->pid), process);
    }
    for (g_hash_table_iter_init(&iterator, by_pid);
         g_hash_table_iter_next(&iterator, NULL, &latest);)
        g_ptr_array_add(current, latest);
    g_ptr_array_sort(current, compare_sizes);
    return current;
}

/* Adds the processes from `first` to before `end` under one set of labels. */
static void add_processes(struct nmt_series *totals, struct nmt_series *categories,
                          const struct nmt_snapshot *snapshot, const GPtrArray *processes,
                          guint first, guint end)
{
    const struct nmt_process_info *largest = processes->pdata[first];
    bool named = first < MOST_ROWS;
    g_autofree char *pid = named ? g_strdup_printf("pid=\"%u\"", largest->pid) : NULL;
    g_autofree char *names =
        nmt_series_label(named ? pid : "pid=\"" REST "\"", "comm", named ? largest->comm : REST);
    g_autofree char *labels =
        nmt_openmetrics_container_labels(names, named ? largest->kernel.cgroup : NULL);
    g_autofree char *rest_labels = nmt_series_label(labels, "category", REST);
    g_autoptr(nmt_series_t) all = nmt_series_new(metrics);

    for (guint i = first; i < end; i++) {
        const struct nmt_process_info *process = processes->pdata[i];
        struct nmt_figures figures = process_figures(snapshot, process);

        if (named)
            nmt_series_add(totals, labels, 0, &figures);
        else
            nmt_series_add_rest(totals, labels, &figures);
        for (guint index = 0; index < process->categories->len; index++) {
            const struct nmt_category_info *category = nmt_process_category(process, index);
            const struct nmt_usage *usage = &category->usage;
            g_autofree char *row = nmt_series_label(labels, "category", category->name);

            figures = usage_figures(snapshot, process, usage);
            /* The rest's rows are ranked too, but have neither peaks nor counters. */
            if (!named)
                nmt_series_add_rest(all, row, &(struct nmt_figures){0});
            nmt_series_add(all, row, MAX(usage->resident, usage->malloc.bytes), &figures);
        }
    }
    nmt_series_add_highest(categories, all, MOST_CATEGORIES, rest_labels);
}

static void write_processes(FILE *stream, const struct nmt_snapshot *snapshot,
                            const GPtrArray *processes)
{
    g_autoptr(nmt_series_t) totals = nmt_series_new(metrics);
    g_autoptr(nmt_series_t) categories = nmt_series_new(metrics);

    for (guint i = 0; i < MIN(processes->len, MOST_ROWS + 1); i++)
        add_processes(totals, categories, snapshot, processes, i,
                      i < MOST_ROWS ? i + 1 : processes->len);
    nmt_series_write(stream, totals, "nmtrace_process");
    nmt_series_write(stream, categories, "nmtrace_category");
}

static void write_highest(FILE *stream, struct nmt_series *all, const char *prefix,
                          const char *rest_labels)
{
    g_autoptr(nmt_series_t) highest = nmt_series_new(metrics);

    nmt_series_add_highest(highest, all, MOST_ROWS, rest_labels);
    nmt_series_write(stream, highest, prefix);
}

static void write_cgroups(FILE *stream, const struct nmt_snapshot *snapshot,
                          const GPtrArray *processes)
{
    g_autoptr(nmt_series_t) cgroups = nmt_series_new(metrics);

    for (guint i = 0; i < processes->len; i++) {
        const struct nmt_kernel_info *kernel =
            &((const struct nmt_process_info *)processes->pdata[i])->kernel;
        g_autofree char *labels = nmt_openmetrics_cgroup_labels(kernel->cgroup);
        struct nmt_figures figures = {0};

        nmt_figures_set(&figures, PROCESSES, 1);
        if (kernel->pss)
            nmt_figures_set(&figures, PROPORTIONAL, kernel->pss);
        if (kernel->cgroup_usage)
            nmt_figures_set(&figures, CHARGED, kernel->cgroup_usage);
        if (kernel->cgroup_limit)
            nmt_figures_set(&figures, LIMIT, kernel->cgroup_limit);
        nmt_series_add(cgroups, labels, kernel->pss, &figures);
    }
    /* A ledger's usage is what its rows add up to. */
    for (guint i = 0; i < snapshot->cgroups->len; i++) {
        const struct nmt_cgroup_info *ledger = nmt_cgroup_at(snapshot->cgroups, i);
        g_autofree char *labels = nmt_openmetrics_cgroup_labels(ledger->path);
        struct nmt_figures figures = {0};

        nmt_figures_set(&figures, CHARGED, ledger->usage);
        if (ledger->limit)
            nmt_figures_set(&figures, LIMIT, ledger->limit);
        if (ledger->version)
            nmt_series_add(cgroups, labels, 0, &figures);
    }
    write_highest(stream, cgroups, "nmtrace_cgroup", "cgroup=\"" REST "\"");
}

static struct nmt_figures exit_counts(const struct nmt_exits_info *exits)
{
    struct nmt_figures figures = {0};

    nmt_figures_set(&figures, EXITS, exits->count);
    nmt_figures_set(&figures, OOM_KILLS, exits->oom_kills);
    return figures;
}

/* The totals are families of their own, since the names that have no room have no counters. */
static void write_exits(FILE *stream, const struct nmt_snapshot *snapshot)
{
    g_autoptr(nmt_series_t) names = nmt_series_new(metrics);
    g_autoptr(nmt_series_t) total = nmt_series_new(metrics);
    struct nmt_figures figures = exit_counts(&(struct nmt_exits_info){0});

    nmt_series_add(total, "", 0, &figures);
    for (guint i = 0; i < snapshot->exits->len; i++) {
        const struct nmt_exits_info *exits =
            &g_array_index(snapshot->exits, struct nmt_exits_info, i);
        g_autofree char *labels = nmt_series_label("", "comm", exits->comm);

        figures = exit_counts(exits);
        nmt_series_add(total, "", 0, &figures);
        if (exits->peak_rss)
            nmt_figures_set(&figures, PEAK_RESIDENT, exits->peak_rss);
        if (exits->allocations)
            set_allocations(&figures, exits->allocations, exits->allocated_bytes);
        /* An OOM kill outranks any number of ordinary exits. */
        nmt_series_add(names, labels, (exits->oom_kills << 40) + exits->count, &figures);
    }
    nmt_series_write(stream, total, "nmtrace_system");
    write_highest(stream, names, "nmtrace_command", "comm=\"" REST "\"");
}

static void write_trace(FILE *stream, const struct nmt_snapshot *snapshot, guint covered)
{
    g_autoptr(nmt_series_t) trace = nmt_series_new(metrics);
    g_autofree char *level = nmt_series_label("", "level", nmt_snapshot_level_name(snapshot));
    g_autofree char *host = nmt_series_label(level, "host", snapshot->host);
    g_autofree char *labels = nmt_series_label(host, "kernel", snapshot->kernel);
    struct nmt_figures info = {0};
    struct nmt_figures figures = {0};

    nmt_figures_set(&info, INFO, 1);
    nmt_series_add(trace, labels, 0, &info);
    nmt_figures_set(&figures, STARTED, (uint64_t)snapshot->started / G_USEC_PER_SEC);
    nmt_figures_set(&figures, DURATION, snapshot->duration / NMT_SECOND);
    nmt_figures_set(&figures, PROCESSES, covered);
    nmt_figures_set(&figures, LEFT_OUT, snapshot->processes->len - covered);
    nmt_series_add(trace, "", 0, &figures);
    nmt_series_write(stream, trace, "nmtrace_trace");
}

void nmt_openmetrics_report(FILE *stream, const struct nmt_snapshot *snapshot,
                            G_GNUC_UNUSED const struct nmt_report_options *options)
{
    g_autoptr(GPtrArray) processes = current_processes(snapshot);

    write_trace(stream, snapshot, processes->len);
    write_processes(stream, snapshot, processes);
    nmt_openmetrics_causes(stream, snapshot, processes, MOST_ROWS);
    if (snapshot->is_system || snapshot->cgroups->len)
        write_cgroups(stream, snapshot, processes);
    nmt_openmetrics_ledgers(stream, snapshot, MOST_ROWS);
    if (snapshot->is_system)
        write_exits(stream, snapshot);
    fputs("# EOF\n", stream);
}
