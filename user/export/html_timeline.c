#include "export/html_timeline.h"

#include "diagnose/peak.h"
#include "export/html_parts.h"

/* About as many as a chart has room for. */
#define MAX_INTERVALS 600

static void put_activity(struct nmt_html_table *row, const struct nmt_activity *activity)
{
    struct nmt_traffic traffic = nmt_activity_traffic(activity);

    nmt_html_number(row, "calls", traffic.allocations);
    nmt_html_number(row, "requested", traffic.allocated_bytes);
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++)
        nmt_html_number(row, nmt_timed_kind_names[kind], activity->counts[kind]);
}

static void put_intervals(struct nmt_html_table *row, const struct nmt_timeline *whole)
{
    struct nmt_timeline timeline = nmt_timeline_new();

    g_array_append_vals(timeline.intervals, whole->intervals->data, whole->intervals->len);
    g_array_append_vals(timeline.rows, whole->rows->data, whole->rows->len);
    nmt_timeline_thin(&timeline, MAX_INTERVALS);
    nmt_html_groups(row, "intervalRows", timeline.rows);
    struct nmt_html_table table = nmt_html_open(row, "intervals");
    for (guint i = 0; i < timeline.intervals->len; i++) {
        const struct nmt_interval_info *interval =
            &g_array_index(timeline.intervals, struct nmt_interval_info, i);

        nmt_html_row(&table);
        nmt_html_number(&table, "start", interval->start);
        nmt_html_number(&table, "end", interval->end);
        nmt_html_number(&table, "firstRow", interval->first_row);
        nmt_html_number(&table, "rowCount", interval->row_count);
        nmt_html_usage(&table, &interval->total);
        put_activity(&table, &interval->activity);
    }
    nmt_html_close(&table);
    nmt_timeline_clear(&timeline);
}

static void put_events(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    struct nmt_html_table table = nmt_html_open(row, "events");

    for (guint i = 0; i < process->timeline.events->len; i++) {
        const struct nmt_timed_info *event =
            &g_array_index(process->timeline.events, struct nmt_timed_info, i);
        struct nmt_site_info stack = nmt_timed_stack(event);

        nmt_html_row(&table);
        nmt_html_text(&table, "kind", nmt_timed_kind_names[event->kind]);
        nmt_html_number(&table, "start", event->start);
        nmt_html_number(&table, "duration", event->duration);
        nmt_html_address(&table, "address", event->address);
        nmt_html_number(&table, "bytes", event->bytes);
        nmt_html_text(&table, "call", event->call);
        nmt_html_number(&table, "tid", event->tid);
        nmt_html_text(&table, "thread", event->thread);
        nmt_html_text(&table, "category", event->category);
        nmt_html_stack(&table, &stack);
        nmt_html_text(&table, "stackEnd", nmt_stack_end_names[event->end]);
    }
    nmt_html_close(&table);
}

/* `column` is the one of nmt_html_usage that has the rows' figures then. */
static void put_moment(struct nmt_html_table *table, const char *column, uint64_t time)
{
    nmt_html_row(table);
    nmt_html_text(table, "column", column);
    nmt_html_number(table, "time", time);
}

void nmt_html_timeline(struct nmt_html_table *row, const struct nmt_process_info *process)
{
    put_intervals(row, &process->timeline);
    put_events(row, process);
    struct nmt_html_table table = nmt_html_open(row, "moments");
    if (nmt_peak_is_known(process) && process->total.at_peak.bytes)
        put_moment(&table, "at-peak", process->peak.time);
    if (nmt_peak_is_known(process) && nmt_peak_main_kind(process, NULL) == NMT_PEAK_WITH_MAPPINGS)
        put_moment(&table, "at-mapped-peak", process->peak.time_with_mappings);
    if (process->death.is_known)
        put_moment(&table, "at-death", process->death.time);
    nmt_html_close(&table);
}
