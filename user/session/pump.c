#include "session/pump.h"

#include <poll.h>

#include "core/life.h"

#define TURN_MILLISECONDS 5

static bool on_event(void *data, const struct nmt_event *event, size_t size)
{
    struct nmt_tracer *tracer = data;

    tracer->events++;
    nmt_overhead_count(&tracer->overhead, event);
    nmt_life_handle(&tracer->targets, event, size);
    /* Another process's flood must not delay one that waits for a job. */
    if (nmt_workers_have_results(tracer->workers))
        nmt_workers_collect(tracer->workers);
    /* A busy target would otherwise keep us here for ever. */
    return event->time <= tracer->drain_until;
}

static void drain_until(struct nmt_tracer *tracer, uint64_t time)
{
    struct nmt_source *source = tracer->targets.source;

    tracer->drain_until = time;
    source->poll(source, on_event, tracer);
}

void nmt_pump_drain(struct nmt_tracer *tracer)
{
    nmt_workers_collect(tracer->workers);
    if (!tracer->stopped_at)
        drain_until(tracer, nmt_clock_now());
}

void nmt_pump_drain_last(struct nmt_tracer *tracer)
{
    drain_until(tracer, UINT64_MAX);
}

static void wait_for_results(const struct nmt_tracer *tracer)
{
    poll(&(struct pollfd){.fd = nmt_workers_wakeup(tracer->workers), .events = POLLIN}, 1,
         TURN_MILLISECONDS);
}

void nmt_pump_wait(struct nmt_tracer *tracer, int fd, int milliseconds)
{
    const struct nmt_targets *targets = &tracer->targets;
    guint execs = targets->untraced_execs->len;
    guint live = targets->live->len;
    guint answers = tracer->answers.length;
    struct pollfd sources[] = {
        {.fd = nmt_ring_sleep(nmt_capture_ring(tracer->live->capture), on_event, tracer),
         .events = POLLIN},
        {.fd = nmt_workers_wakeup(tracer->workers), .events = POLLIN},
        {.fd = fd, .events = POLLIN}};

    /* Going to sleep takes in the last events, and those may have left the caller work. */
    if (sources[0].fd >= 0 && targets->untraced_execs->len == execs &&
        tracer->answers.length == answers && (targets->live->len || !live))
        poll(sources, G_N_ELEMENTS(sources), milliseconds);
}

void nmt_pump_turn(struct nmt_tracer *tracer)
{
    if (tracer->stopped_at)
        wait_for_results(tracer);
    else
        nmt_pump_wait(tracer, -1, TURN_MILLISECONDS);
    nmt_pump_drain(tracer);
    nmt_workers_watch(tracer->workers);
}

void nmt_pump_settle(struct nmt_tracer *tracer)
{
    nmt_pump_drain(tracer);
    for (uint64_t now = nmt_clock_now(); nmt_workers_are_busy_with(tracer->workers, now);)
        nmt_pump_turn(tracer);
}

void nmt_pump_pause(struct nmt_tracer *tracer)
{
    nmt_ring_spool_begin(nmt_capture_ring(tracer->live->capture));
}

void nmt_pump_resume(struct nmt_tracer *tracer)
{
    nmt_ring_spool_end(nmt_capture_ring(tracer->live->capture));
}

void nmt_pump_finish_exits(struct nmt_tracer *tracer)
{
    while (tracer->targets.exits_under_way) {
        wait_for_results(tracer);
        nmt_workers_collect(tracer->workers);
    }
}
