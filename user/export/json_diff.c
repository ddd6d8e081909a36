#include "export/exports.h"
#include "export/json_heap.h"
#include "export/json_peak.h"

/* USAGE holds the signed change, and "old" and "new" the figures that it lies between. */
static json_t *with_change(json_t *object, const struct nmt_change *change)
{
    const struct nmt_usage *old = &change->usage[NMT_OLD];
    struct nmt_usage difference = change->usage[NMT_NEW];

    nmt_usage_add(&difference, old, -1);
    difference.malloc.peak_bytes -= old->malloc.peak_bytes;
    difference.malloc.peak_count -= old->malloc.peak_count;
    difference.mmap.peak_committed -= old->mmap.peak_committed;
    nmt_json_with_usage(object, &difference);
    json_object_set_new(object, "old", nmt_json_with_usage(json_object(), old));
    json_object_set_new(object, "new", nmt_json_with_usage(json_object(), &change->usage[NMT_NEW]));
    return object;
}

static json_t *summary(const struct nmt_diff *diff, const struct nmt_process_diff *process)
{
    g_auto(GStrv) warnings = nmt_diff_warnings(diff, process);
    const struct nmt_process_info *old = process->sides[NMT_OLD];
    json_t *object = nmt_json_process(nmt_diff_process(process));
    json_t *categories = json_array();

    for (guint i = 0; i < process->categories->len; i++) {
        const struct nmt_change *change = &g_array_index(process->categories, struct nmt_change, i);

        json_array_append_new(categories,
                              with_change(json_pack("{ss}", "name", change->category), change));
    }
    json_object_update_new(
        object,
        json_pack("{sb so so so}", "exact",
                  nmt_diff_process(process)->exact && (!old || old->exact), "warnings",
                  nmt_json_strings((const char *const *)warnings, g_strv_length(warnings)), "total",
                  with_change(json_object(), &process->total), "categories", categories));
    json_object_set_new(object, "malloc_measured",
                        json_boolean(nmt_export_diff_has_malloc(diff, process)));
    nmt_json_add_heap_diff(object, diff, process);
    nmt_json_add_peak_changes(object, process);
    return object;
}

void nmt_json_diff(FILE *stream, const struct nmt_diff *diff,
                   G_GNUC_UNUSED const struct nmt_report_options *options)
{
    g_autoptr(GHashTable) frame_cache = nmt_json_frame_cache();
    json_t *document = nmt_json_document(diff->sides[NMT_NEW]);

    json_object_set_new(document, "baseline", nmt_json_document(diff->sides[NMT_OLD]));
    fputc('{', stream);
    nmt_json_members(stream, document);
    fputs(", \"processes\": [", stream);
    for (guint i = 0; i < diff->processes->len; i++) {
        const struct nmt_process_diff *process =
            &g_array_index(diff->processes, struct nmt_process_diff, i);

        nmt_json_separate(stream, i);
        fputc('{', stream);
        nmt_json_members(stream, summary(diff, process));
        fputs(",\n\"sites\": [", stream);
        for (guint j = 0; j < process->sites->len; j++) {
            const struct nmt_change *change = &g_array_index(process->sites, struct nmt_change, j);

            nmt_json_separate(stream, j);
            nmt_json_write_site(stream,
                                with_change(nmt_json_site(change->process, change->site), change),
                                change->process, change->site, frame_cache);
        }
        fputs("]}", stream);
    }
    fputs("]}\n", stream);
}
