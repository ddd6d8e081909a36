#include "session/tracer.h"

#include "core/life.h"
#include "session/censuses.h"
#include "session/cgroup_watch.h"
#include "session/discovery.h"
#include "session/host.h"
#include "session/ledgers.h"
#include "session/pump.h"
#include "session/refresh.h"
#include "session/sampling.h"
#include "session/throttle.h"
#include "session/ticks.h"

#define POLL_MILLISECONDS 20

static bool start(struct nmt_tracer *tracer, struct nmt_proc *proc, bool own_child, GError **error)
{
    /* The guard forks, so it comes before any thread. */
    tracer->live = nmt_live_source_new(&tracer->context, proc, own_child, error);
    tracer->workers = tracer->live ? nmt_workers_new(error) : NULL;
    if (!tracer->workers)
        return false;
    tracer->context.memo =
        nmt_memo_new(nmt_capture_memo_store(tracer->live->capture), NMT_MEMO_NODES);
    nmt_capture_holds(tracer->live->capture).state->holds_at_exit =
        tracer->context.options.census.is_wanted;
    nmt_throttle_init(tracer);
    nmt_life_init(&tracer->targets, &tracer->context, &tracer->live->source,
                  nmt_workers_scheduler(tracer->workers));
    if (!proc)
        nmt_discovery_scan(tracer);
    else if (!nmt_discovery_add(tracer, proc, own_child, error))
        return false;
    else if (!own_child)
        nmt_discovery_add_family(tracer, proc->pid);
    nmt_pump_settle(tracer);
    if (!tracer->targets.first_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&tracer->targets.first_error));
    return false;
}

struct nmt_tracer *nmt_tracer_start(const struct nmt_trace_options *options, struct nmt_proc *proc,
                                    bool own_child, GError **error)
{
    struct nmt_tracer *tracer = g_new0(struct nmt_tracer, 1);

    nmt_host_init_context(&tracer->context, options);
    tracer->context.is_system = !proc;
    if (!start(tracer, proc, own_child, error)) {
        nmt_tracer_free(tracer);
        return NULL;
    }
    tracer->overhead.window_start = tracer->context.started = nmt_clock_now();
    tracer->context.started_wall = g_get_real_time();
    tracer->next_tick = tracer->context.started + options->interval;
    if (options->duration)
        nmt_cutoff_set(tracer->live->cutoff, tracer->context.started + options->duration);
    nmt_ledgers_start(tracer);
    return tracer;
}

void nmt_tracer_free(struct nmt_tracer *tracer)
{
    if (!tracer)
        return;
    if (tracer->live)
        nmt_cutoff_finish(tracer->live->cutoff);
    nmt_cgroup_watch_free(tracer->cgroup_watch);
    nmt_workers_free(tracer->workers);
    nmt_refresh_clear(tracer);
    g_queue_clear_full(&tracer->ticks, (GDestroyNotify)nmt_snapshot_free);
    nmt_life_clear(&tracer->targets);
    nmt_overhead_clear(&tracer->overhead);
    nmt_context_clear(&tracer->context);
    nmt_live_source_free(tracer->live);
    g_free(tracer);
}

static bool has_work(const struct nmt_tracer *tracer)
{
    return tracer->context.is_system || tracer->targets.live->len;
}

bool nmt_tracer_step(struct nmt_tracer *tracer, int fd)
{
    uint64_t interval = tracer->context.options.interval;

    nmt_pump_drain(tracer);
    uint64_t now = tracer->drain_until;
    if (nmt_cutoff_has_ended(tracer->live->cutoff))
        return false;
    if (nmt_capture_holds(tracer->live->capture).state->tracer_is_late)
        nmt_capture_holds(tracer->live->capture).state->tracer_is_late = false;
    if (now >= tracer->next_tick) {
        nmt_ticks_close(tracer, now);
        tracer->next_tick += (now - tracer->next_tick) / interval * interval + interval;
    }
    if (tracer->context.is_system)
        nmt_discovery_tend(tracer, now);
    if (now >= tracer->next_chores) {
        tracer->next_chores = now + POLL_MILLISECONDS * NMT_MILLISECOND;
        nmt_workers_watch(tracer->workers);
        nmt_throttle_tend(tracer, now);
        nmt_refresh_tend(tracer, now);
        nmt_sampling_tend(tracer, now);
        nmt_ledgers_tend(tracer, now);
    }
    /* No timer is due yet, so empty the ring before sleeping on it. */
    now = nmt_clock_now();
    tracer->drain_until = MIN(now + POLL_MILLISECONDS * NMT_MILLISECOND, tracer->next_tick);
    if (has_work(tracer) && !tracer->targets.untraced_execs->len)
        nmt_pump_wait(
            tracer, fd,
            (int)(nmt_excess(tracer->drain_until + NMT_MILLISECOND - 1, now) / NMT_MILLISECOND));
    return has_work(tracer) && !nmt_cutoff_has_ended(tracer->live->cutoff);
}

uint32_t nmt_tracer_hold_mark(const struct nmt_tracer *tracer)
{
    return nmt_holds_mark(nmt_capture_holds(tracer->live->capture));
}

void nmt_tracer_stop(struct nmt_tracer *tracer)
{
    nmt_cutoff_set(tracer->live->cutoff, nmt_clock_now());
    nmt_sampling_end(tracer);
    nmt_refresh_now(tracer, 0, false);
    tracer->stopped_at = nmt_cutoff_finish(tracer->live->cutoff);
    nmt_pump_drain_last(tracer);
    nmt_pump_settle(tracer);
    if (nmt_cutoff_was_alarmed(tracer->live->cutoff))
        nmt_context_warn(&tracer->context,
                         "the trace ended at %.1f s, to keep its targets safe: its guard process "
                         "was killed, or its probes could not be changed in time",
                         nmt_context_elapsed(&tracer->context, tracer->stopped_at));
    nmt_ticks_close(tracer, tracer->stopped_at);
    if (tracer->context.options.census.is_wanted && !nmt_sampling_take_last_censuses(tracer))
        nmt_censuses_take(tracer, 0, tracer->context.options.census.peeks);
}
