#include "tracer/tracer.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "capture/features.h"
#include "proc/launch.h"
#include "tracer/freeze.h"
#include "tracer/overhead.h"
#include "tracer/reconcile.h"
#include "tracer/sampler.h"
#include "tracer/targets.h"

#define POLL_MILLISECONDS 20
#define WARNING_OVERHEAD 20.0
/* A process that dies unasked keeps its last reading, so readings are frequent while cheap. */
#define MIN_READING_INTERVAL (200 * NMT_MILLISECOND)
#define READING_PAUSE_FACTOR 100
#define EXIT_EVENT_PATIENCE (200 * NMT_MILLISECOND)

struct nmt_tracer {
    struct nmt_context context;
    struct nmt_capture *capture;
    struct nmt_prober *prober;
    struct nmt_targets targets;
    struct nmt_sampler *sampler;
    struct nmt_overhead overhead;
    bool overhead_settled; /* the warning is given, or there is nothing left to drop */
    uint64_t events;
    uint64_t drain_until;
    uint64_t next_chores;
    uint64_t last_ticket;
    uint64_t stopped_at;
};

static bool on_event(void *data, const struct nmt_event *event, size_t size)
{
    struct nmt_tracer *tracer = data;

    tracer->events++;
    nmt_overhead_count(&tracer->overhead, event);
    nmt_targets_handle(&tracer->targets, event, size);
    return event->time <= tracer->drain_until;
}

/* Handles all that has happened so far. A busy target would otherwise keep us here for ever. */
static bool drain(struct nmt_tracer *tracer)
{
    tracer->drain_until = nmt_clock_now();
    return nmt_capture_consume(tracer->capture);
}

/* A return probe's trampoline cannot return on a shadow stack before Linux 6.11. */
static bool has_shadow_stack(const struct nmt_proc *proc)
{
    g_autofree char *status = nmt_proc_read(proc->directory, "status");

    return status && strstr(status, "x86_Thread_features:\tshstk");
}

static bool load(struct nmt_tracer *tracer, const struct nmt_proc *proc, GError **error)
{
    const struct nmt_trace_options *options = &tracer->context.options;
    bool pages = options->level == NMT_LEVEL_PAGES;
    struct nmt_capture_options capture = {.ring_bytes = (uint32_t)options->ring_bytes,
                                          .stack_bytes = (uint32_t)options->stack_bytes,
                                          .kernel_mappings = !options->libc_mappings,
                                          .faults = pages || options->max_overhead > 0,
                                          .follow = options->follow,
                                          .memo = !options->no_memo,
                                          .perf_uprobes = options->perf_uprobes};
    /* Before the ring is mapped, which would make this trial's fork slow. */
    struct nmt_plan_options plan = {.heap = !pages,
                                    .libc_mappings = options->libc_mappings,
                                    .avoid_return_probes =
                                        options->avoid_return_probes || has_shadow_stack(proc) ||
                                        nmt_features_seccomp_breaks_return_probes()};

    tracer->capture = nmt_capture_new(&capture, on_event, tracer, error);
    if (!tracer->capture || (!pages && !nmt_features_check_uprobes(error)) ||
        (pages && !nmt_capture_sample_faults(tracer->capture, error)))
        return false;
    tracer->context.memo = nmt_memo_new(nmt_capture_memo_store(tracer->capture), NMT_MEMO_NODES);
    tracer->overhead.programs = nmt_capture_uprobe_programs(tracer->capture);
    tracer->overhead.budget = options->max_overhead > 0 ? options->max_overhead : WARNING_OVERHEAD;
    tracer->overhead_settled = pages;
    tracer->prober = nmt_prober_new(tracer->overhead.programs, plan);
    nmt_targets_init(&tracer->targets, &tracer->context, tracer->capture, tracer->prober);
    return true;
}

struct nmt_tracer *nmt_tracer_start(const struct nmt_trace_options *options, struct nmt_proc *proc,
                                    bool own_child, GError **error)
{
    struct nmt_tracer *tracer = g_new0(struct nmt_tracer, 1);

    nmt_context_init(&tracer->context, options, nmt_clock_now());
    tracer->sampler = nmt_sampler_new();
    if (!load(tracer, proc, error) || !nmt_targets_add(&tracer->targets, proc, own_child, error)) {
        nmt_tracer_free(tracer);
        return NULL;
    }
    tracer->overhead.window_start = tracer->context.started = nmt_clock_now();
    return tracer;
}

void nmt_tracer_free(struct nmt_tracer *tracer)
{
    if (!tracer)
        return;
    nmt_targets_clear(&tracer->targets);
    nmt_overhead_clear(&tracer->overhead);
    nmt_sampler_free(tracer->sampler);
    nmt_prober_free(tracer->prober);
    nmt_context_clear(&tracer->context);
    nmt_capture_free(tracer->capture);
    g_free(tracer);
}

static GList *live_targets(const struct nmt_tracer *tracer)
{
    return g_hash_table_get_values(tracer->targets.live);
}

static void request_reading(struct nmt_tracer *tracer, struct nmt_target *target)
{
    if (target->dormant || !target->process->proc)
        return;
    target->ticket = ++tracer->last_ticket;
    nmt_reconcile_expect(target->process);
    nmt_sampler_request(tracer->sampler, target->process->proc,
                        nmt_reconcile_parts(target->process), target->ticket);
}

static void apply_readings(struct nmt_tracer *tracer)
{
    for (struct nmt_sample *sample; (sample = nmt_sampler_take(tracer->sampler));
         nmt_sample_free(sample)) {
        /* The tables must have caught up with the reading before the two are compared. */
        drain(tracer);
        struct nmt_target *target =
            g_hash_table_lookup(tracer->targets.live, GINT_TO_POINTER(sample->proc->pid));
        if (!target || target->ticket != sample->ticket)
            continue;

        uint64_t cost = sample->reading ? sample->reading->finished - sample->reading->started : 0;
        target->ticket = 0;
        target->next_reading = nmt_clock_now() + MAX(MIN_READING_INTERVAL,
                                                     cost * READING_PAUSE_FACTOR *
                                                         g_hash_table_size(tracer->targets.live));
        nmt_reconcile(target->process, g_steal_pointer(&sample->reading));
        nmt_probes_update(target->probes, target->process, nmt_clock_now(), NULL);
    }
}

static void drop_to_pages(struct nmt_tracer *tracer, double percent, uint64_t now)
{
    g_autoptr(GList) targets = live_targets(tracer);
    g_autoptr(GError) error = NULL;

    nmt_capture_stop_heap(tracer->capture);
    nmt_prober_stop_heap(tracer->prober);
    nmt_capture_sample_faults(tracer->capture, &error);
    tracer->context.options.level = NMT_LEVEL_PAGES;
    for (const GList *next = targets; next; next = next->next) {
        struct nmt_target *target = next->data;

        nmt_probes_replan(target->probes, target->process);
        nmt_reconcile_mark_resident(target->process);
        nmt_process_warn(target->process,
                         "the probes cost an estimated %.0f%% of a core, over --max-overhead %g%%, "
                         "so the trace dropped to level "
                         "pages at %.1f s; malloc figures are as they were then",
                         percent, tracer->overhead.budget,
                         nmt_context_elapsed(&tracer->context, now));
        if (error)
            nmt_process_warn(target->process, "pages are not sampled: %s", error->message);
    }
}

static void check_overhead(struct nmt_tracer *tracer, uint64_t now)
{
    double percent = tracer->overhead_settled ? 0 : nmt_overhead_check(&tracer->overhead, now);
    g_autoptr(GList) targets = percent > 0 ? live_targets(tracer) : NULL;

    if (!targets)
        return;
    tracer->overhead_settled = true;
    if (tracer->context.options.max_overhead > 0)
        drop_to_pages(tracer, percent, now);
    else
        nmt_process_warn(((struct nmt_target *)targets->data)->process,
                         "the probes' overhead is an estimated %.0f%% of a core; --max-overhead "
                         "sets a budget, and --level pages costs almost nothing",
                         percent);
}

static void tend(struct nmt_tracer *tracer, struct nmt_target *target, uint64_t now)
{
    const struct nmt_proc *proc = target->process->proc;

    if (!proc || nmt_proc_has_exited(proc)) {
        if (!target->dead_since)
            target->dead_since = now;
        else if (now - target->dead_since > EXIT_EVENT_PATIENCE)
            nmt_targets_end(&tracer->targets, target, target->dead_since);
    } else if (!target->ticket && now >= target->next_reading) {
        request_reading(tracer, target);
    }
}

static void do_chores(struct nmt_tracer *tracer)
{
    uint64_t now = tracer->drain_until;

    if (now < tracer->next_chores)
        return;
    tracer->next_chores = now + POLL_MILLISECONDS * NMT_MILLISECOND;
    g_autoptr(GList) targets = live_targets(tracer);
    for (const GList *next = targets; next; next = next->next)
        tend(tracer, next->data, now);
    check_overhead(tracer, now);
    apply_readings(tracer);
}

static void wait_for_events(struct nmt_tracer *tracer, int fd, int milliseconds)
{
    struct pollfd sources[] = {{.fd = nmt_capture_sleep(tracer->capture), .events = POLLIN},
                               {.fd = fd, .events = POLLIN}};

    if (sources[0].fd >= 0 && g_hash_table_size(tracer->targets.live))
        poll(sources, G_N_ELEMENTS(sources), milliseconds);
}

bool nmt_tracer_step(struct nmt_tracer *tracer, int fd)
{
    drain(tracer);
    do_chores(tracer);
    /* Nothing is late yet, so empty the ring before sleeping on it. */
    tracer->drain_until = nmt_clock_now() + POLL_MILLISECONDS * NMT_MILLISECOND;
    wait_for_events(tracer, fd, POLL_MILLISECONDS);
    return g_hash_table_size(tracer->targets.live);
}

struct nmt_tracer_status nmt_tracer_status(struct nmt_tracer *tracer)
{
    struct nmt_tracer_status status = {.elapsed = nmt_clock_now() - tracer->context.started,
                                       .events = tracer->events};
    g_autoptr(GList) targets = live_targets(tracer);

    for (const GList *next = targets; next; next = next->next) {
        const struct nmt_process *process = ((const struct nmt_target *)next->data)->process;

        nmt_targets_count_losses(&tracer->targets, next->data);
        status.live_bytes += process->account->total.malloc.bytes +
                             (uint64_t)g_tree_nnodes(process->account->page_samples) *
                                 NMT_FAULT_SAMPLE_PERIOD * NMT_PAGE_SIZE;
        status.lost_events += process->lost_events;
        status.lost_stacks += process->lost_stacks;
    }
    return status;
}

static gboolean awaits_reading(G_GNUC_UNUSED void *pid, void *target, G_GNUC_UNUSED void *unused)
{
    return ((const struct nmt_target *)target)->ticket != 0;
}

static void read_all(struct nmt_tracer *tracer)
{
    g_autoptr(GList) targets = live_targets(tracer);

    for (const GList *next = targets; next; next = next->next)
        request_reading(tracer, next->data);
    while (g_hash_table_find(tracer->targets.live, awaits_reading, NULL)) {
        wait_for_events(tracer, -1, 1);
        drain(tracer);
        apply_readings(tracer);
    }
}

static void note_missing(struct nmt_tracer *tracer, struct nmt_process *process)
{
    uint64_t misses = nmt_capture_missed_hooks(tracer->capture);

    if (misses) {
        process->inexact = true;
        nmt_process_warn(process,
                         "the kernel skipped our hooks %" PRIu64
                         " times, for this or other processes; mappings may lack their call sites",
                         misses);
    }
}

void nmt_tracer_stop(struct nmt_tracer *tracer)
{
    drain(tracer);
    read_all(tracer);
    nmt_capture_stop(tracer->capture);
    tracer->stopped_at = nmt_clock_now();
    tracer->drain_until = UINT64_MAX;
    nmt_capture_consume(tracer->capture);

    g_autoptr(GList) targets = live_targets(tracer);
    for (const GList *next = targets; next; next = next->next) {
        struct nmt_target *target = next->data;

        nmt_targets_count_losses(&tracer->targets, target);
        nmt_probes_clear(target->probes);
        note_missing(tracer, target->process);
        /* A hold that began just as the trace ended has no event to end it. */
        if (target->own_child && nmt_capture_holds(tracer->capture) != tracer->targets.holds_ended)
            nmt_launch_resume(target->pid);
    }
}

static void note_left_out(const struct nmt_tracer *tracer, struct nmt_process_info *first)
{
    uint64_t count =
        tracer->targets.forgotten + (uint64_t)nmt_capture_untraced_children(tracer->capture);
    g_autofree char *text =
        g_strdup_printf("%" PRIu64 " child processes are left out: --follow traces %d at once, and "
                                   "keeps the last 1000 that exited",
                        count, NMT_MAX_PROCESSES);

    if (count) {
        const char *warning = nmt_snapshot_string(first->strings, text);

        g_array_append_val(first->warnings, warning);
    }
}

struct nmt_snapshot *nmt_tracer_snapshot(struct nmt_tracer *tracer)
{
    struct nmt_snapshot *snapshot = nmt_freeze_begin(&tracer->context, tracer->stopped_at);

    for (guint i = 0; i < tracer->targets.all->len; i++) {
        struct nmt_target *target = tracer->targets.all->pdata[i];

        if (target->frozen)
            g_ptr_array_add(snapshot->processes, nmt_process_info_ref(target->frozen));
        else if (!target->dormant || target->own_child)
            g_ptr_array_add(snapshot->processes,
                            nmt_freeze_process(target->process, tracer->stopped_at));
    }
    note_left_out(tracer, snapshot->processes->pdata[0]);
    return snapshot;
}
