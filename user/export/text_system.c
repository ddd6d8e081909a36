#include "export/text_system.h"

#include <inttypes.h>

#include "base/clock.h"
#include "export/exports.h"
#include "snapshot/system.h"

static void put_size(const struct nmt_text *text, uint64_t bytes)
{
    fprintf(text->stream, " %12s", nmt_scaled_label(bytes, text->scale).text);
}

static void put_name(const struct nmt_text *text, const char *name)
{
    fputs("  ", text->stream);
    nmt_text_untrusted(text, name);
    fputc('\n', text->stream);
}

static const char *state_of(const struct nmt_process_info *process)
{
    if (process->oom_killed)
        return "OOM kill";
    return process->exited ? "exited" : "live";
}

static void put_processes(const struct nmt_text *text, const struct nmt_snapshot *snapshot)
{
    fprintf(text->stream,
            "Processes, by what they %s since tracing began and still hold:\n\n%8s %12s %12s %12s "
            "%12s  %-8s  NAME\n",
            nmt_snapshot_has(snapshot, NMT_FIGURE_TOUCHES) ? "touched" : "allocated", "PID",
            "GROWN", "RESIDENT", "PSS", "COMMITTED", "STATE");
    for (guint i = 0; i < snapshot->processes->len; i++) {
        const struct nmt_process_info *process = snapshot->processes->pdata[i];

        fprintf(text->stream, "%8u", process->pid);
        if (nmt_snapshot_has(snapshot, NMT_FIGURE_TOUCHES) ||
            nmt_export_has_malloc(snapshot, process))
            put_size(text, process->grown);
        else
            fputs(" not measured", text->stream);
        put_size(text, process->total.resident);
        put_size(text, process->kernel.pss);
        put_size(text, nmt_usage_committed(&process->total));
        fprintf(text->stream, "  %-8s", state_of(process));
        put_name(text, process->comm);
    }
    fputc('\n', text->stream);
}

static void put_cgroup(const struct nmt_text *text, const struct nmt_cgroup_total *total,
                       const char *name)
{
    fprintf(text->stream, "%8" PRIu64, total->processes);
    put_size(text, total->grown);
    put_size(text, total->pss);
    fprintf(text->stream, " %12s %12s",
            total->path ? nmt_scaled_label(total->usage, text->scale).text : "-",
            total->limit ? nmt_scaled_label(total->limit, text->scale).text : "-");
    put_name(text, name);
}

static void put_cgroups(const struct nmt_text *text, const struct nmt_snapshot *snapshot)
{
    struct nmt_cgroup_total sum;
    g_autoptr(GArray) totals = nmt_system_cgroups(snapshot, &sum);

    fprintf(text->stream,
            "Live processes by cgroup. PSS counts a shared page once; USAGE is the kernel's, with "
            "page cache:\n\n%8s %12s %12s %12s %12s  CGROUP\n",
            "COUNT", "GROWN", "PSS", "USAGE", "LIMIT");
    for (guint i = 0; i < totals->len; i++) {
        const struct nmt_cgroup_total *total = &g_array_index(totals, struct nmt_cgroup_total, i);

        put_cgroup(text, total, total->path ? total->path : "(no memory controller)");
    }
    put_cgroup(text, &sum, "(total)");
    fputc('\n', text->stream);
}

static void put_exits(const struct nmt_text *text, const struct nmt_snapshot *snapshot)
{
    if (!snapshot->exits->len)
        return;
    fprintf(text->stream,
            "Exited processes by name, with those whose tables are no longer kept:\n\n%8s %12s "
            "%12s %12s %12s  NAME\n",
            "COUNT", "OOM KILLS", "PEAK RSS", "ALLOCATIONS", "ALLOCATED");
    for (guint i = 0; i < snapshot->exits->len; i++) {
        const struct nmt_exits_info *row =
            &g_array_index(snapshot->exits, struct nmt_exits_info, i);

        fprintf(text->stream, "%8" PRIu64 " %12" PRIu64, row->count, row->oom_kills);
        put_size(text, row->peak_rss);
        if (nmt_snapshot_has(snapshot, NMT_FIGURE_TOUCHES))
            fprintf(text->stream, " %12s %12s", "-", "-");
        else
            fprintf(text->stream, " %12" PRIu64 " %12s", row->allocations,
                    nmt_scaled_label(row->allocated_bytes, text->scale).text);
        put_name(text, row->comm);
    }
    fputc('\n', text->stream);
}

static gboolean is_not_shared(G_GNUC_UNUSED void *warning, void *count, void *processes)
{
    return count != processes;
}

GHashTable *nmt_text_shared_warnings(const struct nmt_snapshot *snapshot)
{
    GHashTable *counts = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; snapshot->is_system && i < snapshot->processes->len; i++) {
        const GArray *warnings =
            ((const struct nmt_process_info *)snapshot->processes->pdata[i])->warnings;

        for (guint j = 0; j < warnings->len; j++) {
            char *warning = g_array_index(warnings, char *, j);

            g_hash_table_insert(
                counts, warning,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, warning)) + 1));
        }
    }
    g_hash_table_foreach_remove(counts, is_not_shared, GUINT_TO_POINTER(snapshot->processes->len));
    return counts;
}

void nmt_text_system(const struct nmt_text *text, const struct nmt_snapshot *snapshot)
{
    g_autoptr(GHashTable) shared = nmt_text_shared_warnings(snapshot);
    const struct nmt_process_info *first =
        snapshot->processes->len ? snapshot->processes->pdata[0] : NULL;
    unsigned lossy = 0;

    for (guint i = 0; i < snapshot->processes->len; i++)
        lossy += ((const struct nmt_process_info *)snapshot->processes->pdata[i])->lost_events > 0;
    fputs("Native Memory Tracking of ", text->stream);
    nmt_text_untrusted(text, snapshot->host);
    fprintf(text->stream, ", level %s for %.1f s\n", nmt_snapshot_level_name(snapshot),
            nmt_clock_seconds(snapshot->duration));
    for (guint i = 0; first && i < first->warnings->len; i++)
        if (g_hash_table_contains(shared, g_array_index(first->warnings, const char *, i)))
            nmt_text_warning(text, g_array_index(first->warnings, const char *, i));
    if (lossy)
        fprintf(text->stream,
                "Warning: %u processes lost events, so their figures may be wrong; each says so "
                "below\n",
                lossy);
    fputs(first ? "\n" : "\nNo process was traced.\n", text->stream);
    if (!first)
        return;
    put_processes(text, snapshot);
    put_cgroups(text, snapshot);
    put_exits(text, snapshot);
}
