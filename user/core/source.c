#include "core/source.h"

static void clear_placed(void *placed)
{
    nmt_image_unref(((struct nmt_placed_probes *)placed)->image);
}

GArray *nmt_placed_probes_new(void)
{
    GArray *placed = g_array_new(FALSE, FALSE, sizeof(struct nmt_placed_probes));

    g_array_set_clear_func(placed, clear_placed);
    return placed;
}

static void free_report(void *data)
{
    struct nmt_probe_report *report = data;

    g_array_unref(report->placed);
    g_ptr_array_unref(report->new_plans);
    g_array_unref(report->replans);
    g_ptr_array_unref(report->failures);
    g_free(report);
}

struct nmt_probe_report *nmt_probe_result_add(struct nmt_probe_result *result, pid_t pid,
                                              uint64_t program)
{
    struct nmt_probe_report *report = g_new(struct nmt_probe_report, 1);

    *report = (struct nmt_probe_report){.pid = pid,
                                        .program = program,
                                        .placed = nmt_placed_probes_new(),
                                        .new_plans = g_ptr_array_new(),
                                        .replans = nmt_placed_probes_new(),
                                        .failures = g_ptr_array_new_with_free_func(g_free)};
    if (!result->reports)
        result->reports = g_ptr_array_new_with_free_func(free_report);
    g_ptr_array_add(result->reports, report);
    return report;
}

void nmt_probe_result_clear(struct nmt_probe_result *result)
{
    g_clear_pointer(&result->reports, g_ptr_array_unref);
    g_clear_pointer(&result->warning, g_free);
    g_clear_error(&result->error);
}
