#include "source/scripted/scripted.h"

#include <errno.h>

#include "base/clock.h"
#include "base/spans.h"

/* A counted reference, which its handles share. */
struct program {
    const char *name;
    uint64_t bytes;
    bool is_over;
};

struct handle {
    struct nmt_handle handle;
    struct program *program; /* NULL if the pid was nobody's */
};

static bool has_exited(const struct nmt_handle *handle)
{
    const struct program *program = ((const struct handle *)handle)->program;

    return !program || program->is_over;
}

static uint64_t resident(const struct nmt_handle *handle)
{
    return has_exited(handle) ? 0 : ((const struct handle *)handle)->program->bytes;
}

static void read_names(const struct nmt_handle *handle, char **comm, char **cmdline)
{
    *comm = g_strdup(has_exited(handle) ? "" : ((const struct handle *)handle)->program->name);
    *cmdline = g_strdup(*comm);
}

static struct nmt_reading *take_reading(const struct nmt_handle *handle,
                                        G_GNUC_UNUSED unsigned parts, GError **error)
{
    struct nmt_vma mapping = {.start = NMT_SCRIPTED_BASE,
                              .end = NMT_SCRIPTED_BASE + resident(handle),
                              .prot = PROT_READ | PROT_WRITE,
                              .resident = resident(handle)};

    if (has_exited(handle)) {
        nmt_fail(error, ESRCH, "it has exited");
        return NULL;
    }
    struct nmt_reading *reading = g_new(struct nmt_reading, 1);
    *reading = (struct nmt_reading){.started = nmt_clock_now(),
                                    .finished = nmt_clock_now(),
                                    .vmas = g_array_new(FALSE, FALSE, sizeof(mapping)),
                                    .resident = nmt_spans_new(),
                                    .stacks = nmt_spans_new(),
                                    .threads = 1};
    g_array_append_val(reading->vmas, mapping);
    nmt_spans_add(reading->resident, mapping.start, mapping.end);
    nmt_spans_seal(reading->resident);
    read_names(handle, &reading->comm, &reading->cmdline);
    return reading;
}

static struct nmt_image *open_image(G_GNUC_UNUSED const struct nmt_handle *handle,
                                    const struct nmt_vma *mapping, GError **error)
{
    nmt_fail(error, ENOENT, "%s is only a name in a script", mapping->path);
    return NULL;
}

static bool fails_filter(const struct nmt_handle *handle, const struct nmt_filter *filter)
{
    return !has_exited(handle) &&
           !nmt_filter_takes_name(filter, ((const struct handle *)handle)->program->name);
}

static int open_memory(G_GNUC_UNUSED const struct nmt_handle *handle)
{
    return -1;
}

static void clear_handle(struct nmt_handle *handle)
{
    g_clear_pointer(&((struct handle *)handle)->program, g_rc_box_release);
}

static struct nmt_handle *open_handle(struct nmt_source *source, pid_t pid,
                                      G_GNUC_UNUSED const struct nmt_handle *before)
{
    static const struct nmt_handle_type type = {.read = take_reading,
                                                .read_names = read_names,
                                                .open_image = open_image,
                                                .fails_filter = fails_filter,
                                                .has_exited = has_exited,
                                                .resident = resident,
                                                .open_memory = open_memory,
                                                .clear = clear_handle};
    struct program *program =
        g_hash_table_lookup(((struct nmt_scripted_source *)source)->programs, GINT_TO_POINTER(pid));
    struct handle *handle = g_atomic_rc_box_new(struct handle);

    *handle = (struct handle){{&type, pid, !program}, program ? g_rc_box_acquire(program) : NULL};
    return &handle->handle;
}

static bool poll_events(struct nmt_source *source, nmt_event_handler *handler, void *data)
{
    GQueue *events = &((struct nmt_scripted_source *)source)->events;

    for (bool goes_on = true; goes_on && events->length;) {
        g_autofree struct nmt_event *event = g_queue_pop_head(events);

        goes_on = handler(data, event, sizeof(*event));
    }
    return !events->length;
}

static bool track(struct nmt_source *source, pid_t pid, G_GNUC_UNUSED bool own_child,
                  GError **error)
{
    return g_hash_table_add(((struct nmt_scripted_source *)source)->tracked,
                            GINT_TO_POINTER(pid)) ||
           nmt_fail(error, EEXIST, "%d is tracked already", pid);
}

/* An exit has untracked its pid already, which may be another process's by now. */
static void untrack(struct nmt_source *source, pid_t pid, bool is_gone)
{
    if (!is_gone)
        g_hash_table_remove(((struct nmt_scripted_source *)source)->tracked, GINT_TO_POINTER(pid));
}

static uint64_t lost_events(G_GNUC_UNUSED const struct nmt_source *source, G_GNUC_UNUSED pid_t pid)
{
    return 0;
}

static bool had_ended(G_GNUC_UNUSED const struct nmt_source *source, G_GNUC_UNUSED uint64_t time)
{
    return false;
}

static void probe(struct nmt_source *source, const struct nmt_probe_request *request,
                  struct nmt_probe_result *result)
{
    if (request->event.flags & NMT_FLAG_HELD)
        g_array_append_val(((struct nmt_scripted_source *)source)->continued, request->event.pid);
    nmt_probe_result_add(result, request->pid, request->program);
}

static void submit(struct nmt_scheduler *scheduler, struct nmt_job *job)
{
    struct nmt_scripted_source *script =
        (void *)((char *)scheduler - offsetof(struct nmt_scripted_source, scheduler));

    g_queue_push_tail(&script->jobs, job);
}

static void end_program(void *program)
{
    ((struct program *)program)->is_over = true;
    g_rc_box_release(program);
}

struct nmt_scripted_source *nmt_scripted_new(void)
{
    struct nmt_scripted_source *script = g_new(struct nmt_scripted_source, 1);

    *script = (struct nmt_scripted_source){
        .source = {poll_events, track, untrack, open_handle, lost_events, had_ended, probe},
        .scheduler = {submit},
        .programs = g_hash_table_new_full(NULL, NULL, NULL, end_program),
        .tracked = g_hash_table_new(NULL, NULL),
        .continued = g_array_new(FALSE, FALSE, sizeof(pid_t))};
    return script;
}

void nmt_scripted_free(struct nmt_scripted_source *script)
{
    for (struct nmt_job *job; (job = g_queue_pop_head(&script->jobs));)
        job->type->free(job);
    g_queue_clear_full(&script->events, g_free);
    g_array_unref(script->continued);
    g_hash_table_unref(script->tracked);
    g_hash_table_unref(script->programs);
    g_free(script);
}

void nmt_scripted_start(struct nmt_scripted_source *script, pid_t pid, const char *name,
                        uint64_t pages)
{
    struct program program = {g_intern_string(name), pages * NMT_PAGE_SIZE, false};

    g_hash_table_insert(script->programs, GINT_TO_POINTER(pid),
                        g_rc_box_dup(sizeof(program), &program));
}

void nmt_scripted_end(struct nmt_scripted_source *script, pid_t pid)
{
    g_hash_table_remove(script->programs, GINT_TO_POINTER(pid));
    g_hash_table_remove(script->tracked, GINT_TO_POINTER(pid));
}

void nmt_scripted_send(struct nmt_scripted_source *script, const struct nmt_event *event)
{
    if (event->type == NMT_EVENT_FORK)
        g_hash_table_add(script->tracked, GUINT_TO_POINTER(event->detail));
    g_queue_push_tail(&script->events, g_memdup2(event, sizeof(*event)));
}

void nmt_scripted_run_jobs(struct nmt_scripted_source *script, pid_t slow_pid)
{
    for (GList *link = script->jobs.head; link;) {
        struct nmt_job *job = link->data;

        if (slow_pid && job->pid == slow_pid) {
            link = link->next;
            continue;
        }
        g_queue_delete_link(&script->jobs, link);
        job->type->run(job);
        job->type->finish(job);
        job->type->free(job);
        link = script->jobs.head;
    }
}

bool nmt_scripted_expire_job(struct nmt_scripted_source *script)
{
    for (GList *link = script->jobs.head; link; link = link->next) {
        struct nmt_job *job = link->data;

        if (!job->type->expire || job->has_expired)
            continue;
        job->has_expired = true;
        job->type->expire(job);
        /* Only a queue that keeps order finishes such a job later. */
        if (job->type->queue != NMT_QUEUE_PROBES) {
            g_queue_delete_link(&script->jobs, link);
            job->type->free(job);
        }
        return true;
    }
    return false;
}
