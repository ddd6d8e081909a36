#include "service/recorder.h"

#include <errno.h>

#include "base/units.h"
#include "service/record_file.h"

#define MAX_WAITING_FRAMES 600
/* Tables are written every so many intervals, or less often if they are slow or large. */
#define INTERVALS_PER_TABLES 10
#define TABLES_PAUSE_FACTOR 200
#define URGENT_PAUSE_FACTOR 10
#define TABLES_BYTES_PER_SECOND 4096
#define MAX_TABLES_PAUSE (600 * NMT_SECOND)

struct nmt_recorder {
    uint64_t max_bytes;
    uint64_t interval;
    GThreadPool *writer;
    GAsyncQueue *failures; /* GError, from the writer */
    bool stopped;
    uint64_t tables_count;
    uint64_t tables_at;
    uint64_t tables_cost;
    bool saw_oom_kill;    /* since the last tables */
    int tables_kilobytes; /* atomic */

    /* The writer's own. */
    struct nmt_record_file file;
    GBytes *last_tables;
    bool failed;
};

struct job {
    struct nmt_snapshot *snapshot;
    enum nmt_frame_kind kind;
};

static bool append(struct nmt_recorder *recorder, GBytes *frame, bool is_tables, GError **error)
{
    struct nmt_record_file *file = &recorder->file;
    GBytes *opening = is_tables ? NULL : recorder->last_tables;
    uint64_t needed = NMT_RECORDING_HEADER_BYTES + g_bytes_get_size(frame);

    if (file->is_regular && MAX(file->size, NMT_RECORDING_HEADER_BYTES) + g_bytes_get_size(frame) >
                                recorder->max_bytes) {
        needed += opening ? g_bytes_get_size(opening) : 0;
        if (needed > recorder->max_bytes)
            return nmt_fail(error, EFBIG, "one moment takes %s, more than --record-max-size",
                            nmt_size_label(needed).text);
        /* Each file begins with tables, so that it can be read alone. */
        if (!nmt_record_file_rotate(file, error) ||
            (opening && !nmt_record_file_append(file, opening, false, error)))
            return false;
    }
    return nmt_record_file_append(file, frame, is_tables, error);
}

static void write_frame(void *data, void *context)
{
    struct nmt_recorder *recorder = context;
    g_autofree struct job *job = data;
    GError *error = NULL;
    g_autoptr(GBytes) frame =
        recorder->failed ? NULL : nmt_recording_frame(job->snapshot, job->kind, &error);

    nmt_snapshot_free(job->snapshot);
    if (frame && append(recorder, frame, job->kind == NMT_FRAME_TABLES, &error) &&
        job->kind == NMT_FRAME_TABLES) {
        g_atomic_int_set(&recorder->tables_kilobytes, (int)(g_bytes_get_size(frame) / NMT_KIB));
        g_bytes_unref(recorder->last_tables);
        recorder->last_tables = g_steal_pointer(&frame);
    }
    if (error) {
        recorder->failed = true;
        g_async_queue_push(recorder->failures, error);
    }
}

struct nmt_recorder *nmt_recorder_open(const char *path, uint64_t max_bytes, uint64_t interval,
                                       GError **error)
{
    struct nmt_record_file file;
    if (!nmt_record_file_open(&file, path, error))
        return NULL;

    struct nmt_recorder *recorder = g_new(struct nmt_recorder, 1);
    *recorder =
        (struct nmt_recorder){.max_bytes = max_bytes,
                              .interval = interval,
                              .writer = g_thread_pool_new(write_frame, recorder, 1, TRUE, NULL),
                              .failures = g_async_queue_new_full((GDestroyNotify)g_error_free),
                              .file = file};
    return recorder;
}

static void submit(struct nmt_recorder *recorder, struct nmt_snapshot *snapshot,
                   enum nmt_frame_kind kind)
{
    struct job job = {snapshot, kind};

    if (recorder->stopped)
        nmt_snapshot_free(snapshot);
    else
        g_thread_pool_push(recorder->writer, g_memdup2(&job, sizeof(job)), NULL);
}

/* Returns whether there were any. */
static bool submit_ticks(struct nmt_recorder *recorder, struct nmt_tracer *tracer)
{
    bool any = false;

    for (struct nmt_snapshot *tick; (tick = nmt_tracer_take_tick(tracer)); any = true) {
        for (guint i = 0; i < tick->processes->len; i++)
            recorder->saw_oom_kill |=
                ((const struct nmt_process_info *)tick->processes->pdata[i])->oom_killed;
        submit(recorder, tick, NMT_FRAME_TICK);
    }
    return any;
}

static void submit_tables(struct nmt_recorder *recorder, struct nmt_tracer *tracer)
{
    recorder->tables_count++;
    recorder->saw_oom_kill = false;
    recorder->tables_at = nmt_clock_now();
    if (recorder->stopped)
        return;
    submit(recorder, nmt_tracer_query(tracer, 0, NMT_QUERY_SITES), NMT_FRAME_TABLES);
    recorder->tables_cost = nmt_clock_now() - recorder->tables_at;
}

static bool tables_are_due(struct nmt_recorder *recorder)
{
    uint64_t for_size = (uint64_t)g_atomic_int_get(&recorder->tables_kilobytes) * NMT_KIB /
                        TABLES_BYTES_PER_SECOND * NMT_SECOND;
    uint64_t pause = MAX(MAX(for_size, recorder->tables_cost * TABLES_PAUSE_FACTOR),
                         INTERVALS_PER_TABLES * recorder->interval);

    /* The tracer may be the next to be killed, and only the tables have the victim's sites. */
    if (recorder->saw_oom_kill)
        pause = recorder->tables_cost * URGENT_PAUSE_FACTOR;
    return nmt_clock_now() + recorder->interval / 2 >=
           recorder->tables_at + MIN(pause, MAX_TABLES_PAUSE);
}

static bool is_going(struct nmt_recorder *recorder, GError **error)
{
    GError *failure = recorder->stopped ? NULL : g_async_queue_try_pop(recorder->failures);

    if (!failure)
        return true;
    recorder->stopped = true;
    g_propagate_error(error, failure);
    return false;
}

bool nmt_recorder_tend(struct nmt_recorder *recorder, struct nmt_tracer *tracer, GError **error)
{
    /* The opening tables have no sites yet, so the next ones follow the first interval. */
    if (!recorder->tables_at || (submit_ticks(recorder, tracer) &&
                                 (recorder->tables_count == 1 || tables_are_due(recorder))))
        submit_tables(recorder, tracer);
    if (recorder->stopped || g_thread_pool_unprocessed(recorder->writer) <= MAX_WAITING_FRAMES)
        return is_going(recorder, error);
    recorder->stopped = true;
    return nmt_fail(error, ETIMEDOUT, "its disk is %d intervals behind", MAX_WAITING_FRAMES);
}

bool nmt_recorder_close(struct nmt_recorder *recorder, struct nmt_tracer *tracer, GError **error)
{
    if (tracer) {
        submit_ticks(recorder, tracer);
        submit_tables(recorder, tracer);
    }
    g_thread_pool_free(recorder->writer, FALSE, TRUE);
    bool whole = is_going(recorder, error);
    g_async_queue_unref(recorder->failures);
    g_bytes_unref(recorder->last_tables);
    nmt_record_file_close(&recorder->file);
    g_free(recorder);
    return whole;
}
