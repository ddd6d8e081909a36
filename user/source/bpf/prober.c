#include "source/bpf/prober.h"

#include "source/bpf/probes.h"
#include "source/bpf/shared_probes.h"
#include "source/procfs/handle.h"

struct nmt_prober {
    struct nmt_capture *capture;
    GHashTable *by_pid; /* struct nmt_probes */
    GMutex lock;        /* for changing these two, and for reading them on other threads */
    struct nmt_probe_setting setting;
    pid_t own_child;
};

/* One request as it is carried out. `probes` and `report` are NULL for a process not traced. */
struct service {
    struct nmt_prober *prober;
    const struct nmt_probe_request *request;
    struct nmt_probe_result *result;
    struct nmt_probes *probes;
    struct nmt_probe_report *report;
};

struct nmt_prober *nmt_prober_new(struct nmt_capture *capture, struct nmt_plan_options options,
                                  bool everywhere, pid_t own_child)
{
    struct nmt_prober *prober = g_new(struct nmt_prober, 1);

    *prober = (struct nmt_prober){
        .capture = capture,
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)nmt_probes_free),
        .setting = {.programs = nmt_capture_uprobe_programs(capture),
                    .options = options,
                    .shared = everywhere ? nmt_shared_probes_table_new() : NULL},
        .own_child = own_child};
    g_mutex_init(&prober->lock);
    return prober;
}

void nmt_prober_free(struct nmt_prober *prober)
{
    if (!prober)
        return;
    g_hash_table_unref(prober->by_pid);
    g_clear_pointer(&prober->setting.shared, g_hash_table_unref);
    g_mutex_clear(&prober->lock);
    g_free(prober);
}

struct nmt_plan_options nmt_prober_options(struct nmt_prober *prober, pid_t pid)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&prober->lock);
    struct nmt_plan_options options = prober->setting.options;

    options.exit = pid == prober->own_child;
    return options;
}

static void replan_all(const struct service *service, struct nmt_plan_options options)
{
    struct nmt_prober *prober = service->prober;
    GHashTableIter iterator;

    g_mutex_lock(&prober->lock);
    prober->setting.options = options;
    prober->setting.revision++;
    g_mutex_unlock(&prober->lock);
    g_hash_table_iter_init(&iterator, prober->by_pid);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct nmt_probes *probes = value;
        struct nmt_probe_report *report =
            probes == service->probes
                ? service->report
                : nmt_probe_result_add(service->result, probes->pid, probes->program);

        nmt_probes_replan(probes, report);
        if (probes != service->probes)
            nmt_probes_describe(probes, report);
    }
}

/*
 * bpf/returns.bpf.h has the ways in which a return probe can kill. The whole trace gives them up: a
 * forked child has its parent's breakpoints, and a system shares them all.
 */
static void give_up_return_probes(const struct service *service)
{
    struct nmt_plan_options options = service->prober->setting.options;

    if (options.avoid_return_probes)
        return;
    options.avoid_return_probes = true;
    replan_all(service, options);
    service->result->warning =
        g_strdup_printf("a return probe could kill process %d, which handles signals on a higher "
                        "stack or dispatches its own system calls, so returns are probed at their "
                        "instructions; each call costs several times as much",
                        service->request->pid);
}

static void update_images(const struct service *service)
{
    const struct nmt_probe_request *request = service->request;

    nmt_probes_remove(service->probes, request->unmapped);
    if (service->probes->returns_are_unsafe && !request->ignores_signal_stacks &&
        nmt_probes_need_return_probes(service->probes, request->new_images))
        give_up_return_probes(service);
    nmt_probes_add(service->probes, request->new_images, service->report, &service->result->error);
}

static void note_inherited_gap(const struct service *service)
{
    if (service->report && service->probes && service->probes->attachments->len)
        service->report->inherited_at = service->probes->inherited_at;
}

static void follow_event(const struct service *service, const struct nmt_event *event)
{
    if (event->type == NMT_EVENT_FORK) {
        const struct nmt_probes *parent =
            g_hash_table_lookup(service->prober->by_pid, GUINT_TO_POINTER(event->pid));

        if (parent)
            nmt_probes_inherit(service->probes, parent, service->report);
        if (!(event->flags & NMT_FLAG_HELD))
            note_inherited_gap(service);
    } else if (event->type == NMT_EVENT_EXEC) {
        nmt_probes_execed(service->probes, event);
        note_inherited_gap(service);
    } else if (event->type == NMT_EVENT_THREAD_EXIT) {
        nmt_probes_leave_thread(service->probes, (pid_t)event->tid, service->report);
    } else if (event->type == NMT_EVENT_RETURNS_UNSAFE) {
        service->probes->returns_are_unsafe = true;
    }
}

/* A fork's hold lasts until the child has started. The parent goes on last, and so never finds its
 * child stopped. */
static void let_it_go_on(const struct service *service, const struct nmt_event *event)
{
    struct nmt_holds holds = nmt_capture_holds(service->prober->capture);
    bool was_held = event->flags & NMT_FLAG_HELD && event->type != NMT_EVENT_FORK &&
                    nmt_holds_end(holds, event->time, NULL);
    bool is_imminent = event->address;

    if (service->report)
        service->report->was_held = was_held;
    if (event->type == NMT_EVENT_STARTED) {
        if (!was_held)
            note_inherited_gap(service);
        nmt_holds_end(holds, event->entered, NULL);
    }
    if (event->type == NMT_EVENT_RETURNS_UNSAFE && (!service->probes || is_imminent) &&
        __atomic_load_n(&holds.state->return_probes, __ATOMIC_SEQ_CST))
        give_up_return_probes(service);
}

static struct nmt_probes *probes_for(struct nmt_prober *prober,
                                     const struct nmt_probe_request *request)
{
    struct nmt_probes *probes = g_hash_table_lookup(prober->by_pid, GINT_TO_POINTER(request->pid));
    struct nmt_proc *proc = nmt_procfs_handle_proc(request->handle);

    if (!probes) {
        probes = nmt_probes_new(&prober->setting, request->pid, request->pid == prober->own_child);
        probes->proc = proc ? nmt_proc_ref(proc) : NULL;
        g_hash_table_insert(prober->by_pid, GINT_TO_POINTER(request->pid), probes);
    }
    probes->program = request->program;
    return probes;
}

static void forget(struct nmt_prober *prober, pid_t pid)
{
    g_hash_table_remove(prober->by_pid, GINT_TO_POINTER(pid));
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&prober->lock);

    if (pid == prober->own_child)
        prober->own_child = 0;
}

void nmt_prober_serve(struct nmt_prober *prober, const struct nmt_probe_request *request,
                      struct nmt_probe_result *result)
{
    struct service service = {prober, request, result, NULL, NULL};
    struct nmt_plan_options fewer = prober->setting.options;

    fewer.heap = false;
    fewer.libc_mappings &= request->task != NMT_TASK_STOP_MAPPINGS;
    if (request->task == NMT_TASK_STOP_ALLOCATORS || request->task == NMT_TASK_STOP_MAPPINGS)
        replan_all(&service, fewer);
    if (request->task == NMT_TASK_END)
        forget(prober, request->pid);
    if (request->handle) {
        service.probes = probes_for(prober, request);
        service.report = nmt_probe_result_add(result, request->pid, request->program);
        if (request->task == NMT_TASK_ATTACH)
            service.probes->returns_are_unsafe =
                nmt_probes_need_return_probes(service.probes, request->new_images) &&
                nmt_capture_returns_are_unsafe(prober->capture, request->pid);
        if (request->task == NMT_TASK_EVENT)
            follow_event(&service, &request->event);
        update_images(&service);
    }
    if (request->task == NMT_TASK_EVENT)
        let_it_go_on(&service, &request->event);
    if (service.probes)
        nmt_probes_describe(service.probes, service.report);
}
