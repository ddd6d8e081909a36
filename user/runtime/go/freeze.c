#include "runtime/go/freeze.h"

#include "runtime/go/section.h"
#include "runtime/go/sites.h"

static struct nmt_go_figures figures_of(const struct nmt_go_history *history)
{
    const struct nmt_go_accounts *accounts = &history->accounts;
    const struct nmt_go_series *series = nmt_go_history_series(history);
    const GArray *starters = history->goroutines ? history->goroutines->starters : NULL;
    struct nmt_go_figures figures = {
        .heap_inuse = accounts->heap_in_use,
        .heap_idle = accounts->heap_idle,
        .heap_released = accounts->heap_released,
        .stack_inuse = accounts->stacks,
        .tables = accounts->tables + accounts->work_buffers,
        .collections = accounts->collections,
        .profile_rate = history->profile ? history->profile->rate : 0,
        .live_is_marked = history->live_is_marked,
        .live_points = series->count,
        .live_milliseconds =
            series->count
                ? (uint64_t)(1000 * (series->seconds[series->count - 1] - series->seconds[0]))
                : 0,
        .live_at_first = (uint64_t)nmt_go_series_trend(series, NMT_GO_ALL_CLASSES).first};

    for (unsigned i = 1; i < NMT_GO_CLASSES; i++) {
        figures.heap_alloc += history->allocated.bytes[i];
        figures.heap_objects += history->allocated.counts[i];
        figures.live += history->live.bytes[i];
    }
    for (guint i = 0; starters && i < starters->len; i++)
        figures.goroutines += g_array_index(starters, struct nmt_go_starter, i).count;
    return figures;
}

static void copy_sizes(const struct nmt_go_history *history, struct nmt_process_info *info,
                       GArray *rows)
{
    for (unsigned i = 1; i < NMT_GO_CLASSES; i++) {
        if (!history->live.counts[i] || !history->classes[i].bytes)
            continue;
        g_autofree char *name = nmt_go_class_name(history, i);
        struct nmt_group_info row = {
            nmt_snapshot_string(info->strings, name),
            {.resident = history->classes[i].resident,
             .malloc = {.bytes = history->live.bytes[i], .count = history->live.counts[i]}}};

        g_array_append_val(rows, row);
    }
}

static void add_warnings(const struct nmt_go_history *history, struct nmt_process_info *info)
{
    if (history->failures && !history->time)
        nmt_process_info_warn(
            info, "Go's structures are damaged, in swap or not laid out as expected, so "
                  "its heap shows only as mappings");
    else if (history->failures)
        nmt_process_info_warn(info,
                              "Go's structures could not be read at the last try, so its rows "
                              "and sites are those of an earlier reading");
    if (!history->time)
        return;
    if (history->is_torn)
        nmt_process_info_warn(info, "Go's heap was collected or changed fast while it was being "
                                    "read, so its rows are approximate");
    if (!history->has_live && history->accounts.collections)
        nmt_process_info_warn(info, "a collection ended in every reading of Go's heap, so its live "
                                    "objects are counted with its garbage");
    if (history->has_failed_to_mark && nmt_go_history_series(history)->count < NMT_GO_LEAST_POINTS)
        nmt_process_info_warn(
            info, "Go's heap was too large to scan, in swap, or collected meanwhile, so its growth "
                  "shows only over three collections; one comes at least every two minutes");
    if (!history->goroutines)
        nmt_process_info_warn(info,
                              "Go's list of goroutines could not be read, so they are missing");
    if (!history->profile)
        nmt_process_info_warn(info,
                              "Go's heap profile could not be read, so its sites are missing");
}

void nmt_go_freeze(const struct nmt_go_binary *binary, const struct nmt_go_history *history,
                   struct nmt_process_info *info)
{
    struct nmt_section_info *section =
        nmt_process_add_section(info, NMT_GO_SECTION, binary->version);

    if (history->time) {
        struct nmt_go_figures figures = figures_of(history);

        nmt_go_figures_store(section, &figures);
        copy_sizes(history, info, nmt_section_add_table(section, NMT_GO_SIZES));
    }
    add_warnings(history, info);
}
