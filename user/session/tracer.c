#include <poll.h>
#include <string.h>

#include "core/life.h"
#include "session/state.h"
#include "source/bpf/features.h"

#define POLL_MILLISECONDS 20
#define WARNING_OVERHEAD 20.0
#define LAST_READING_GRACE (50 * NMT_MILLISECOND)
/* With no probe on an allocator, the target hardly feels the wait. */
#define LAST_READING_GRACE_AT_PAGES NMT_SECOND

static bool on_event(void *data, const struct nmt_event *event, size_t size)
{
    struct nmt_tracer *tracer = data;

    tracer->events++;
    nmt_overhead_count(&tracer->overhead, event);
    nmt_life_handle(&tracer->targets, event, size);
    /* A busy target would otherwise keep us here for ever. */
    return event->time <= tracer->drain_until;
}

void nmt_tracer_drain(struct nmt_tracer *tracer)
{
    if (tracer->stopped_at)
        return;
    tracer->drain_until = nmt_clock_now();
    nmt_ring_consume(nmt_capture_ring(tracer->capture));
}

/* A return probe's trampoline cannot return on a shadow stack before Linux 6.11. */
static bool may_meet_shadow_stack(const struct nmt_proc *running)
{
    g_autofree char *status = running ? nmt_proc_read(running->directory, "status") : NULL;

    return (running ? status && strstr(status, NMT_STATUS_SHADOW_STACK)
                    : nmt_features_shadow_stacks()) &&
           nmt_features_shadow_stacks_break_return_probes();
}

static bool start_safeguards(struct nmt_tracer *tracer, bool own_child, GError **error)
{
    const struct nmt_trace_options *options = &tracer->context.options;

    tracer->guard = nmt_guard_start(
        tracer->capture, (struct nmt_guard_options){options->may_fork_guard, own_child}, error);
    if (!tracer->guard)
        return false;
    struct nmt_cutoff_options cutoff = {options->ending_signals, nmt_guard_alarm(tracer->guard),
                                        options->level == NMT_LEVEL_PAGES && !options->libc_mappings
                                            ? LAST_READING_GRACE_AT_PAGES
                                            : LAST_READING_GRACE};
    tracer->cutoff = nmt_cutoff_start(tracer->capture, cutoff, error);
    return tracer->cutoff;
}

static bool load(struct nmt_tracer *tracer, const struct nmt_proc *proc, bool own_child,
                 GError **error)
{
    const struct nmt_trace_options *options = &tracer->context.options;
    bool pages = options->level == NMT_LEVEL_PAGES;
    bool everywhere = !proc && nmt_filter_is_empty(&options->filter);
    struct nmt_capture_options capture = {.ring_bytes = (uint32_t)options->ring_bytes,
                                          .stack_bytes = (uint32_t)options->stack_bytes,
                                          .kernel_mappings = !options->libc_mappings,
                                          .faults = pages || options->max_overhead > 0,
                                          .follow = options->follow || !proc,
                                          .holds_children = own_child && options->follow && !pages,
                                          .exit_is_slow = nmt_query_is_long,
                                          .other_execs = proc         ? NMT_OTHER_EXECS_IGNORED
                                                         : everywhere ? NMT_OTHER_EXECS_TRACED
                                                                      : NMT_OTHER_EXECS_ANNOUNCED,
                                          .memo = !options->no_memo,
                                          .perf_uprobes = options->perf_uprobes};
    /* Before the ring is mapped, which would make this trial's fork slow. */
    struct nmt_plan_options plan = {.heap = !pages,
                                    .libc_mappings = options->libc_mappings,
                                    .shadow_stacks = nmt_features_shadow_stacks(),
                                    .avoid_return_probes =
                                        options->avoid_return_probes ||
                                        may_meet_shadow_stack(own_child ? NULL : proc) ||
                                        nmt_features_seccomp_breaks_return_probes()};

    tracer->capture = nmt_capture_new(&capture, on_event, tracer, error);
    if (!tracer->capture || (!pages && !nmt_features_check_uprobes(error)) ||
        (pages && !nmt_capture_sample_faults(tracer->capture, error)) ||
        !start_safeguards(tracer, own_child, error))
        return false;
    tracer->context.memo = nmt_memo_new(nmt_capture_memo_store(tracer->capture), NMT_MEMO_NODES);
    tracer->overhead.programs = nmt_capture_uprobe_programs(tracer->capture);
    tracer->overhead.budget = options->max_overhead > 0 ? options->max_overhead : WARNING_OVERHEAD;
    tracer->overhead_settled = pages;
    tracer->prober = nmt_prober_new(tracer->overhead.programs, plan, everywhere);
    nmt_targets_init(&tracer->targets, &tracer->context, tracer->capture, tracer->prober);
    tracer->sampler = nmt_sampler_new(error);
    return tracer->sampler;
}

struct nmt_tracer *nmt_tracer_start(const struct nmt_trace_options *options, struct nmt_proc *proc,
                                    bool own_child, GError **error)
{
    struct nmt_tracer *tracer = g_new0(struct nmt_tracer, 1);

    nmt_context_init(&tracer->context, options, nmt_clock_now());
    tracer->context.is_system = !proc;
    if (!proc || options->follow)
        nmt_images_expect_many(tracer->context.images);
    if (!load(tracer, proc, own_child, error) ||
        (proc && !nmt_targets_add(&tracer->targets, proc, own_child, error))) {
        nmt_tracer_free(tracer);
        return NULL;
    }
    if (!proc)
        nmt_census_scan(tracer);
    tracer->overhead.window_start = tracer->context.started = nmt_clock_now();
    tracer->context.started_wall = g_get_real_time();
    tracer->next_tick = tracer->context.started + options->interval;
    if (options->duration)
        nmt_cutoff_set(tracer->cutoff, tracer->context.started + options->duration);
    return tracer;
}

void nmt_tracer_free(struct nmt_tracer *tracer)
{
    if (!tracer)
        return;
    nmt_cutoff_free(tracer->cutoff);
    g_queue_clear_full(&tracer->ticks, (GDestroyNotify)nmt_snapshot_free);
    nmt_targets_clear(&tracer->targets);
    nmt_overhead_clear(&tracer->overhead);
    nmt_sampler_free(tracer->sampler);
    nmt_prober_free(tracer->prober);
    if (tracer->capture)
        nmt_capture_remove_probes(tracer->capture);
    nmt_guard_free(tracer->guard);
    nmt_context_clear(&tracer->context);
    nmt_capture_free(tracer->capture);
    g_free(tracer);
}

static bool has_work(const struct nmt_tracer *tracer)
{
    return tracer->context.is_system || tracer->targets.live->len;
}

void nmt_tracer_wait(struct nmt_tracer *tracer, int fd, int milliseconds)
{
    guint strangers = tracer->targets.strangers->len;
    struct pollfd sources[] = {
        {.fd = nmt_ring_sleep(nmt_capture_ring(tracer->capture)), .events = POLLIN},
        {.fd = fd, .events = POLLIN}};

    if (sources[0].fd >= 0 && (has_work(tracer) || tracer->readings_under_way) &&
        tracer->targets.strangers->len == strangers)
        poll(sources, G_N_ELEMENTS(sources), has_work(tracer) ? milliseconds : 1);
}

bool nmt_tracer_step(struct nmt_tracer *tracer, int fd)
{
    uint64_t interval = tracer->context.options.interval;

    nmt_tracer_drain(tracer);
    uint64_t now = tracer->drain_until;
    if (nmt_cutoff_has_ended(tracer->cutoff))
        return false;
    if (nmt_capture_holds(tracer->capture).state->tracer_is_late)
        nmt_capture_holds(tracer->capture).state->tracer_is_late = false;
    if (now >= tracer->next_tick) {
        nmt_query_tick(tracer, now);
        tracer->next_tick += (now - tracer->next_tick) / interval * interval + interval;
    }
    if (tracer->context.is_system)
        nmt_census_tend(tracer, now);
    if (now >= tracer->next_chores) {
        tracer->next_chores = now + POLL_MILLISECONDS * NMT_MILLISECOND;
        nmt_throttle_tend(tracer, now);
        nmt_refresh_tend(tracer, now);
    }
    /* Nothing is late yet, so empty the ring before sleeping on it. */
    now = nmt_clock_now();
    tracer->drain_until = MIN(now + POLL_MILLISECONDS * NMT_MILLISECOND, tracer->next_tick);
    if (!tracer->targets.strangers->len)
        nmt_tracer_wait(
            tracer, fd,
            (int)(nmt_excess(tracer->drain_until + NMT_MILLISECOND - 1, now) / NMT_MILLISECOND));
    return has_work(tracer) && !nmt_cutoff_has_ended(tracer->cutoff);
}

uint32_t nmt_tracer_hold_mark(const struct nmt_tracer *tracer)
{
    struct nmt_holds holds = nmt_capture_holds(tracer->capture);
    uint32_t ended = holds.state->holds_ended;

    return holds.state->holds_begun == ended ? ended + 1 : 0;
}

void nmt_tracer_stop(struct nmt_tracer *tracer)
{
    nmt_cutoff_set(tracer->cutoff, nmt_clock_now());
    nmt_refresh_now(tracer, 0, false);
    tracer->stopped_at = nmt_cutoff_finish(tracer->cutoff);
    tracer->drain_until = UINT64_MAX;
    nmt_ring_consume(nmt_capture_ring(tracer->capture));
    for (guint i = 0; i < tracer->targets.live->len; i++)
        nmt_probes_clear(((struct nmt_target *)tracer->targets.live->pdata[i])->probes);
    if (nmt_cutoff_was_alarmed(tracer->cutoff))
        nmt_context_warn(&tracer->context,
                         "the trace ended at %.1f s, to keep its targets safe: its guard process "
                         "was killed, or its probes could not be changed in time",
                         nmt_context_elapsed(&tracer->context, tracer->stopped_at));
    nmt_query_tick(tracer, tracer->stopped_at);
}
