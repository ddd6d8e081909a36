#include "export/json_timeline.h"

#include "base/clock.h"

static json_t *traffic_members(struct nmt_traffic traffic)
{
    return json_pack("{sI sI sI sI}", "allocations", traffic.allocations, "allocated_bytes",
                     traffic.allocated_bytes, "moves", traffic.moves, "moved_bytes",
                     traffic.moved_bytes);
}

static json_t *interval_members(const struct nmt_timeline *timeline,
                                const struct nmt_interval_info *interval)
{
    const struct nmt_activity *activity = &interval->activity;
    json_t *traffic = json_pack("{so}", "total", traffic_members(nmt_activity_traffic(activity)));
    json_t *categories = json_array();
    json_t *timed = json_object();

    for (unsigned band = 0; band < NMT_BAND_COUNT; band++)
        json_object_set_new(traffic, nmt_size_band_names[band],
                            traffic_members(activity->bands[band]));
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++)
        json_object_set_new(
            timed, nmt_timed_kind_names[kind],
            json_pack("{sI sI}", "count", activity->counts[kind], "bytes", activity->bytes[kind]));
    for (uint32_t i = 0; i < interval->row_count; i++) {
        const struct nmt_group_info *row = nmt_interval_row(timeline, interval, i);

        json_array_append_new(
            categories, nmt_json_with_usage(json_pack("{ss}", "name", row->name), &row->usage));
    }
    return json_pack("{sf sf so so so so}", "start", nmt_clock_seconds(interval->start), "end",
                     nmt_clock_seconds(interval->end), "total",
                     nmt_json_with_usage(json_object(), &interval->total), "categories", categories,
                     "traffic", traffic, "events", timed);
}

static json_t *event_members(const struct nmt_timed_info *event)
{
    return json_pack("{ss ss sf sf sI so si ss ss sb}", "kind", nmt_timed_kind_names[event->kind],
                     "call", event->call, "start", nmt_clock_seconds(event->start), "duration",
                     nmt_clock_seconds(event->duration), "bytes", event->bytes, "address",
                     nmt_json_address(event->address), "tid", (int)event->tid, "thread",
                     event->thread, "category", event->category, "truncated",
                     event->end != NMT_END_ENTRY);
}

void nmt_json_write_timeline(FILE *stream, const struct nmt_process_info *process,
                             GHashTable *frame_cache)
{
    const struct nmt_timeline *timeline = &process->timeline;

    fputs("\"timeline\": {\"intervals\": [", stream);
    for (guint i = 0; i < timeline->intervals->len; i++) {
        nmt_json_separate(stream, i);
        fputc('{', stream);
        nmt_json_members(stream, interval_members(timeline, nmt_timeline_interval(timeline, i)));
        fputc('}', stream);
    }
    fputs("],\n\"events\": [", stream);
    for (guint i = 0; i < timeline->events->len; i++) {
        const struct nmt_timed_info *event =
            &g_array_index(timeline->events, struct nmt_timed_info, i);
        struct nmt_site_info stack = nmt_timed_stack(event);

        nmt_json_separate(stream, i);
        nmt_json_write_site(stream, event_members(event), process, &stack, frame_cache);
    }
    fputs("]}", stream);
}
