#include "export/exports.h"
#include "export/text_heap.h"
#include "export/text_peak.h"

static bool reaches_scale(const struct nmt_text *text, uint64_t now, uint64_t old)
{
    return (now > old ? now - old : old - now) >= text->scale;
}

static void put_sites(const struct nmt_text *text, const GArray *sites)
{
    unsigned omitted = 0;

    fputs("Details:\n\n", text->stream);
    for (guint i = 0; i < sites->len; i++) {
        const struct nmt_change *change = &g_array_index(sites, struct nmt_change, i);
        const struct nmt_usage *now = &change->usage[NMT_NEW];
        const struct nmt_usage *old = &change->usage[NMT_OLD];

        if (text->scale > 1 &&
            !reaches_scale(text, nmt_usage_reserved(now), nmt_usage_reserved(old)) &&
            !reaches_scale(text, nmt_usage_committed(now), nmt_usage_committed(old)) &&
            !reaches_scale(text, now->resident, old->resident) &&
            !nmt_text_peak_changed(text, now, old)) {
            omitted++;
            continue;
        }
        nmt_text_site(text, change->process, change->site, now, old);
        nmt_text_row_at_peak(text, NMT_SITE_INDENT, now, old);
        fputc('\n', text->stream);
    }
    nmt_text_omitted(text, omitted, "changes of call sites");
}

void nmt_text_diff(FILE *stream, const struct nmt_diff *diff,
                   const struct nmt_report_options *options)
{
    struct nmt_text text = {.stream = stream, .scale = options->scale};

    for (guint i = 0; i < diff->processes->len; i++) {
        const struct nmt_process_diff *process =
            &g_array_index(diff->processes, struct nmt_process_diff, i);
        g_auto(GStrv) warnings = nmt_diff_warnings(diff, process);

        text.lacks_malloc = !nmt_export_diff_has_malloc(diff, process);
        nmt_text_heading(&text, nmt_diff_process(process));
        fputs(", changes since the old snapshot\n", stream);
        for (char **warning = warnings; *warning; warning++)
            nmt_text_warning(&text, *warning);
        nmt_text_total(&text, &process->total.usage[NMT_NEW], &process->total.usage[NMT_OLD]);
        fputc('\n', stream);
        for (guint j = 0; j < process->categories->len; j++) {
            const struct nmt_change *change =
                &g_array_index(process->categories, struct nmt_change, j);

            if (!nmt_text_shows(&text, &change->usage[NMT_NEW]) &&
                !nmt_text_shows(&text, &change->usage[NMT_OLD]))
                continue;
            nmt_text_category(&text, change->category, 0, &change->usage[NMT_NEW],
                              &change->usage[NMT_OLD]);
            nmt_text_row_at_peak(&text, NMT_CATEGORY_INDENT, &change->usage[NMT_NEW],
                                 &change->usage[NMT_OLD]);
            fputc('\n', stream);
        }
        nmt_text_peak_diff(&text, process, options->top);
        if (process->groups)
            nmt_text_census_diff(&text, diff, process, options->detail);
        if (options->detail)
            put_sites(&text, process->sites);
    }
}
