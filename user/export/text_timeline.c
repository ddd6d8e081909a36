#include "export/text_timeline.h"

#include <inttypes.h>

#include "base/clock.h"

#define INDENT "               "

static struct nmt_label scaled(const struct nmt_text *text, uint64_t bytes)
{
    return nmt_scaled_label(bytes, text->scale);
}

static void put_time(const struct nmt_text *text, const struct nmt_snapshot *snapshot,
                     uint64_t time, const char *format)
{
    g_autoptr(GDateTime) local = g_date_time_new_from_unix_local(
        snapshot->started / G_USEC_PER_SEC +
        (snapshot->started % G_USEC_PER_SEC + (int64_t)(time / 1000)) / G_USEC_PER_SEC);
    g_autofree char *stamp = local ? g_date_time_format(local, format) : NULL;

    fputs(stamp ? stamp : "?", text->stream);
}

static void put_usage(const struct nmt_text *text, const struct nmt_usage *usage)
{
    fprintf(text->stream, "resident=%s, committed=%s, ", scaled(text, usage->resident).text,
            scaled(text, nmt_usage_committed(usage)).text);
    if (text->lacks_malloc)
        fputs("malloc not measured", text->stream);
    else
        fprintf(text->stream, "malloc=%s #%" PRIu64 " (peak=%s)",
                scaled(text, usage->malloc.bytes).text, usage->malloc.count,
                scaled(text, usage->malloc.peak_bytes).text);
    fprintf(text->stream, ", mmap peak=%s\n", scaled(text, usage->mmap.peak_committed).text);
}

static void put_traffic(const struct nmt_text *text, const struct nmt_activity *activity,
                        bool moves)
{
    static const char *const labels[] = {" (Small ", ", Medium ", ", Large "};
    struct nmt_traffic total = nmt_activity_traffic(activity);

    if (!(moves ? total.moves : total.allocations))
        return;
    for (unsigned i = 0; i <= NMT_BAND_COUNT; i++) {
        const struct nmt_traffic *traffic = i ? &activity->bands[i - 1] : &total;

        fprintf(text->stream, "%s%s #%" PRIu64,
                i       ? labels[i - 1]
                : moves ? INDENT "moved "
                        : INDENT "allocated ",
                scaled(text, moves ? traffic->moved_bytes : traffic->allocated_bytes).text,
                moves ? traffic->moves : traffic->allocations);
    }
    fputs(")\n", text->stream);
}

static void put_timed_totals(const struct nmt_text *text, const struct nmt_activity *activity)
{
    const char *separator = INDENT;

    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++) {
        if (!activity->counts[kind])
            continue;
        fprintf(text->stream, "%s%s %s #%" PRIu64, separator, nmt_timed_kind_names[kind],
                scaled(text, activity->bytes[kind]).text, activity->counts[kind]);
        separator = ", ";
    }
    if (*separator == ',')
        fputc('\n', text->stream);
}

static void put_interval(const struct nmt_text *text, const struct nmt_timeline *timeline,
                         const struct nmt_interval_info *interval, bool detail)
{
    put_usage(text, &interval->total);
    put_traffic(text, &interval->activity, false);
    put_traffic(text, &interval->activity, true);
    put_timed_totals(text, &interval->activity);
    for (uint32_t i = 0; detail && i < interval->row_count; i++) {
        const struct nmt_group_info *row = nmt_interval_row(timeline, interval, i);

        if (!nmt_text_shows(text, &row->usage))
            continue;
        fputs(INDENT "- ", text->stream);
        nmt_text_untrusted(text, row->name);
        fputs(": ", text->stream);
        put_usage(text, &row->usage);
    }
}

static void put_event(const struct nmt_text *text, const struct nmt_process_info *process,
                      const struct nmt_timed_info *event)
{
    struct nmt_site_info stack = nmt_timed_stack(event);

    fprintf(text->stream, "%13.6fs %s: ", nmt_clock_seconds(event->start),
            nmt_timed_kind_names[event->kind]);
    nmt_text_untrusted(text, event->call);
    fprintf(text->stream, " of %s in %.3f ms, type=", nmt_size_label(event->bytes).text,
            nmt_clock_seconds(event->duration) * 1000);
    nmt_text_untrusted(text, event->category);
    fprintf(text->stream, ", thread %u (", event->tid);
    nmt_text_untrusted(text, event->thread);
    fputs(")\n", text->stream);
    nmt_text_stack(text, process, &stack, INDENT);
    fputc('\n', text->stream);
}

void nmt_text_timeline(const struct nmt_text *text, const struct nmt_snapshot *snapshot,
                       const struct nmt_process_info *process, bool detail)
{
    const struct nmt_timeline *timeline = &process->timeline;
    uint64_t counted = 0;
    uint64_t listed = 0;

    fputs("\nTimeline from ", text->stream);
    put_time(text, snapshot, 0, "%F %T %z");
    fputs(". Usage is at the end of each interval, and peaks are within it.\n", text->stream);
    fputs(detail ? "The categories' resident is from the last reading, and may lag the total.\n\n"
                 : "\n",
          text->stream);
    for (guint i = 0; i < timeline->intervals->len; i++) {
        const struct nmt_interval_info *interval = nmt_timeline_interval(timeline, i);

        put_time(text, snapshot, interval->end, "%T");
        fprintf(text->stream, " %.3fs: ", nmt_clock_seconds(interval->end));
        put_interval(text, timeline, interval, detail);
        for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++)
            counted += interval->activity.counts[kind];
    }
    fputs(timeline->intervals->len ? "\nTimed events:\n\n" : "(No interval was recorded.)\n\n",
          text->stream);
    for (guint i = 0; i < timeline->events->len; i++) {
        const struct nmt_timed_info *event =
            &g_array_index(timeline->events, struct nmt_timed_info, i);

        if (detail || event->kind == NMT_TIMED_STALL) {
            put_event(text, process, event);
            listed++;
        }
    }
    if (timeline->intervals->len)
        fprintf(text->stream, "(%" PRIu64 " of %" PRIu64 " timed events listed%s.)\n\n", listed,
                counted, detail ? "" : "; --detail adds commits, uncommits and releases");
}
