#include "service/dumps.h"

#include "base/output.h"
#include "snapshot/storage.h"

/* A service that crashes in a loop must not fill the disk: past this, our oldest file goes. */
#define MAX_FILES 100
#define MAX_WAITING 16

struct nmt_dumps {
    char *directory;
    void (*say)(const char *message);
    GThreadPool *writer;
    GQueue paths; /* only the writing thread uses these two */
    bool failed;
};

struct job {
    struct nmt_snapshot *snapshot;
    const char *reason;
};

static char *unused_path(const struct nmt_dumps *dumps, const struct job *job)
{
    const struct nmt_snapshot *snapshot = job->snapshot;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(snapshot->time / G_USEC_PER_SEC);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%SZ");
    g_autofree char *subject =
        snapshot->is_system || !snapshot->processes->len
            ? g_strdup("system")
            : g_strdup_printf(
                  "%u", ((const struct nmt_process_info *)snapshot->processes->pdata[0])->pid);
    char *path =
        g_strdup_printf("%s/nmtrace-%s-%s-%s.nmt", dumps->directory, subject, stamp, job->reason);

    for (unsigned copy = 2; g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
         copy++) {
        g_free(path);
        path = g_strdup_printf("%s/nmtrace-%s-%s-%s-%u.nmt", dumps->directory, subject, stamp,
                               job->reason, copy);
    }
    return path;
}

static void write_dump(void *data, void *context)
{
    struct nmt_dumps *dumps = context;
    g_autofree struct job *job = data;
    g_autofree char *path = unused_path(dumps, job);
    g_autoptr(GError) error = NULL;
    bool saved = nmt_snapshot_save(job->snapshot, path, &error);
    g_autofree char *message =
        saved ? g_strdup_printf("saved a snapshot as %s", path)
              : g_strdup_printf("a snapshot was not saved: %s", error->message);

    nmt_snapshot_free(job->snapshot);
    dumps->say(message);
    dumps->failed |= !saved;
    if (saved)
        g_queue_push_tail(&dumps->paths, g_steal_pointer(&path));
    if (dumps->paths.length > MAX_FILES) {
        g_autofree char *oldest = g_queue_pop_head(&dumps->paths);

        nmt_output_remove(oldest);
    }
}

struct nmt_dumps *nmt_dumps_new(const char *directory, void (*say)(const char *message))
{
    struct nmt_dumps *dumps = g_new0(struct nmt_dumps, 1);

    dumps->directory = g_strdup(directory);
    dumps->say = say;
    dumps->writer = g_thread_pool_new(write_dump, dumps, 1, FALSE, NULL);
    return dumps;
}

bool nmt_dumps_free(struct nmt_dumps *dumps)
{
    g_thread_pool_free(dumps->writer, FALSE, TRUE);
    bool all_saved = !dumps->failed;
    g_queue_clear_full(&dumps->paths, g_free);
    g_free(dumps->directory);
    g_free(dumps);
    return all_saved;
}

void nmt_dumps_save(struct nmt_dumps *dumps, struct nmt_tracer *tracer, pid_t pid,
                    const char *reason)
{
    if (g_thread_pool_unprocessed(dumps->writer) >= MAX_WAITING) {
        dumps->say("a snapshot was not saved: too many are waiting for the disk");
        return;
    }
    struct job job = {nmt_tracer_query(tracer, pid, NMT_QUERY_ALL), reason};
    g_thread_pool_push(dumps->writer, g_memdup2(&job, sizeof(job)), NULL);
}
