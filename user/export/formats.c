#include "export/exports.h"
#include "export/html.h"
#include "export/report.h"

static const struct nmt_format formats[] = {
    {"text", "text/plain; charset=utf-8", false, nmt_text_report, nmt_text_diff},
    {"json", "application/json", false, nmt_json_report, nmt_json_diff},
    {"html", "text/html; charset=utf-8", false, nmt_html_report, nmt_html_diff},
    {"pprof", "application/octet-stream", true, nmt_pprof_report, nmt_pprof_diff},
    {"folded", "text/plain; charset=utf-8", false, nmt_folded_report, nmt_folded_diff},
    {"jfr", "application/octet-stream", true, nmt_jfr_report, NULL},
    {"perfetto", "application/json", false, nmt_perfetto_report, NULL},
    {"openmetrics", "application/openmetrics-text; version=1.0.0; charset=utf-8", false,
     nmt_openmetrics_report, NULL},
};

const struct nmt_format *nmt_format_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {0};
    unsigned index;

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i].name;
    return nmt_parse_choice(name, names, &index, error) ? &formats[index] : NULL;
}
