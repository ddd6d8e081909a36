#include "snapshot/replay.h"

#include <errno.h>

#include "snapshot/allowance.h"
#include "snapshot/merge.h"
#include "snapshot/moment.h"
#include "snapshot/storage.h"

#define MAX_TIMED_EVENTS 200000
/* Ticks come a little late, and "--at 3s" means the third. */
#define LATENESS_MICROSECONDS 50000
/* Later than any clock, and early enough for sums not to overflow. */
#define END_OF_TIME (INT64_C(1) << 60)

/* Indices of frames. */
struct selection {
    guint first; /* of the trace that holds the moment */
    guint first_with_events;
    guint tables;
    guint last;
    unsigned other_traces;
};

static const struct nmt_recorded_frame *frame_at(const GArray *frames, guint index)
{
    return &g_array_index(frames, struct nmt_recorded_frame, index);
}

static int64_t time_of(const struct nmt_recorded_frame *frame)
{
    return CLAMP(frame->started, 0, END_OF_TIME) + (int64_t)(frame->elapsed / 1000);
}

static bool find_last(const GArray *frames, const char *at, guint *last, GError **error)
{
    int64_t start = time_of(frame_at(frames, 0));
    int64_t end = time_of(frame_at(frames, frames->len - 1));
    int64_t moment = end;
    g_autofree char *from = nmt_moment_label(start);
    g_autofree char *to = nmt_moment_label(end);

    *last = frames->len - 1;
    if (!at)
        return true;
    if (!nmt_moment_parse(at, CLAMP(frame_at(frames, 0)->started, 0, END_OF_TIME), end, &moment,
                          error)) {
        g_prefix_error(error, "cannot be read at that moment: ");
        return false;
    }
    if (moment < start - G_USEC_PER_SEC || moment > end + G_USEC_PER_SEC)
        return nmt_fail(error, ERANGE, "does not reach '%s': it runs from %s to %s (%.1f s)", at,
                        from, to, (double)(end - start) / G_USEC_PER_SEC);
    while (*last && time_of(frame_at(frames, *last)) > moment + LATENESS_MICROSECONDS)
        --*last;
    return true;
}

static bool select_frames(const GArray *frames, const char *at, struct selection *selection,
                          GError **error)
{
    uint64_t events = 0;
    bool has_tables = false;

    if (!frames->len)
        return nmt_fail(error, EBADMSG, "is a recording with no finished frame");
    if (!find_last(frames, at, &selection->last, error))
        return false;
    for (guint i = 1; i < frames->len; i++)
        selection->other_traces += frame_at(frames, i)->started != frame_at(frames, i - 1)->started;
    for (guint i = selection->last + 1;
         i-- > 0 && frame_at(frames, i)->started == frame_at(frames, selection->last)->started;) {
        selection->first = i;
        events += frame_at(frames, i)->timed_events;
        if (events <= MAX_TIMED_EVENTS || i == selection->last)
            selection->first_with_events = i;
        if (!has_tables)
            selection->tables = i;
        has_tables |= frame_at(frames, i)->kind == NMT_FRAME_TABLES;
    }
    return true;
}

/* The tables of a trace whose first frame is damaged start out empty. */
static struct nmt_snapshot *decode_tables(const struct nmt_recorded_frame *frame,
                                          uint64_t *allowance, GError **error)
{
    struct nmt_snapshot *snapshot =
        nmt_snapshot_decode_within(frame->bytes, frame->size, allowance, error);

    if (snapshot && frame->kind != NMT_FRAME_TABLES)
        g_ptr_array_set_size(snapshot->processes, 0);
    return snapshot;
}

static bool merge_ticks(struct nmt_snapshot *snapshot, const GArray *frames,
                        const struct selection *selection, uint64_t *allowance, GError **error)
{
    struct nmt_merge *merge = nmt_merge_begin(snapshot);
    bool sound = true;

    for (guint i = selection->first; sound && i <= selection->last; i++) {
        if (frame_at(frames, i)->kind != NMT_FRAME_TICK)
            continue;
        struct nmt_snapshot *tick = nmt_snapshot_decode_within(
            frame_at(frames, i)->bytes, frame_at(frames, i)->size, allowance, error);

        sound = tick;
        if (tick)
            nmt_merge_tick(merge, tick,
                           (i >= selection->tables ? NMT_MERGE_USAGE : 0) |
                               (i >= selection->first_with_events ? NMT_MERGE_EVENTS : 0));
        nmt_snapshot_free(tick);
    }
    nmt_merge_end(merge);
    return sound;
}

struct nmt_snapshot *nmt_replay(const uint8_t *bytes, size_t size, const char *at, GError **error)
{
    unsigned damaged;
    g_autoptr(GArray) frames = nmt_recording_frames(bytes, size, &damaged, error);
    struct selection selection = {0};
    uint64_t allowance = nmt_allowance_for_file(size);

    if (!frames || !select_frames(frames, at, &selection, error))
        return NULL;
    struct nmt_snapshot *snapshot =
        decode_tables(frame_at(frames, selection.tables), &allowance, error);
    if (!snapshot || !merge_ticks(snapshot, frames, &selection, &allowance, error)) {
        nmt_snapshot_free(snapshot);
        return NULL;
    }
    g_autofree char *from = nmt_moment_label(time_of(frame_at(frames, 0)));
    for (guint i = 0; i < snapshot->processes->len; i++) {
        if (damaged)
            nmt_process_info_warn(
                snapshot->processes->pdata[i],
                "the recording is cut short or damaged in %u places, and the intervals "
                "there are missing",
                damaged);
        if (selection.other_traces)
            nmt_process_info_warn(
                snapshot->processes->pdata[i],
                "the recording holds %u traces, from %s on; this is one of them, and "
                "--at reaches the others",
                selection.other_traces + 1, from);
    }
    return snapshot;
}
