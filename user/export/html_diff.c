#include "export/html_data.h"

#include "diagnose/peak.h"
#include "export/exports.h"
#include "export/html_heap.h"
#include "export/html_parts.h"

/* Two rows for each change, the old and then the new. */
static void put_sides(struct nmt_html_table *row, const char *column,
                      const struct nmt_change *changes, guint count)
{
    struct nmt_html_table table = nmt_html_open(row, column);

    for (guint i = 0; i < count * NMT_SIDES; i++) {
        nmt_html_row(&table);
        nmt_html_usage(&table, &changes[i / NMT_SIDES].usage[i % NMT_SIDES]);
    }
    nmt_html_close(&table);
}

static void put_changed_sites(struct nmt_html_table *row, const struct nmt_process_diff *process)
{
    const struct nmt_process_info *old = process->sides[NMT_OLD];
    const struct nmt_process_info *new = process->sides[NMT_NEW];
    g_autoptr(nmt_own_code_t) old_code = old ? nmt_own_code_new(old) : NULL;
    g_autoptr(nmt_own_code_t) new_code = new ? nmt_own_code_new(new) : NULL;
    struct nmt_html_table table = nmt_html_open(row, "sites");

    for (guint i = 0; i < process->sites->len; i++) {
        const struct nmt_change *change = &g_array_index(process->sites, struct nmt_change, i);
        bool is_old = change->process != new;

        nmt_html_row(&table);
        nmt_html_site(&table, change->process, is_old ? old_code : new_code, change->site);
        nmt_html_flag(&table, "hasOldFrames", is_old);
    }
    nmt_html_close(&table);
}

static void put_process_diff(struct nmt_html_table *row, const struct nmt_diff *diff,
                             const struct nmt_process_diff *process)
{
    const struct nmt_process_info *old = process->sides[NMT_OLD];
    const struct nmt_process_info *new = process->sides[NMT_NEW];

    nmt_html_identity(row, nmt_diff_process(process));
    nmt_html_flag(row, "exact", (!old || old->exact) && (!new || new->exact));
    nmt_html_flag(row, "wasRead", (!old || old->kernel.known) && (!new || new->kernel.known));
    nmt_html_flag(row, "hasMalloc", nmt_export_diff_has_malloc(diff, process));
    nmt_html_flag(row, "isResidentEstimated",
                  (old && nmt_html_is_resident_estimated(old)) ||
                      (new &&nmt_html_is_resident_estimated(new)));
    nmt_html_flag(row, "hasPeaks",
                  (!old || nmt_peak_is_known(old)) && (!new || nmt_peak_is_known(new)));
    nmt_html_sentences(row, "warnings", nmt_diff_warnings(diff, process));
    nmt_html_frames(row, "oldFrames", "oldStacks", old);
    nmt_html_frames(row, "frames", "stacks", new);
    put_sides(row, "totals", &process->total, 1);
    put_sides(row, "categorySides", (const void *)process->categories->data,
              process->categories->len);
    put_sides(row, "siteSides", (const void *)process->sites->data, process->sites->len);
    struct nmt_html_table table = nmt_html_open(row, "categories");
    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_change *change = &g_array_index(process->categories, struct nmt_change, i);

        nmt_html_row(&table);
        nmt_html_text(&table, "name", change->category);
    }
    nmt_html_close(&table);
    put_changed_sites(row, process);
    nmt_html_heap_diff(row, process);
}

void nmt_html_diff_data(FILE *stream, const struct nmt_diff *diff,
                        const struct nmt_report_options *options)
{
    struct nmt_html_document document;
    struct nmt_html_table root = nmt_html_begin(&document, stream);

    nmt_html_heading(&root, diff->sides, NMT_SIDES, options);
    struct nmt_html_table table = nmt_html_open(&root, "processes");
    for (guint i = 0; i < diff->processes->len; i++) {
        const struct nmt_process_diff *process =
            &g_array_index(diff->processes, struct nmt_process_diff, i);

        nmt_html_row(&table);
        put_process_diff(&table, diff, process);
    }
    nmt_html_close(&table);
    nmt_html_end(&root);
}
