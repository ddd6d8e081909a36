#include "session/refresh.h"

#include "core/ending.h"
#include "core/life.h"
#include "core/reconcile.h"
#include "core/studies.h"
#include "session/pump.h"

/* A process that dies unasked keeps its last reading, so readings are frequent while cheap. */
#define MIN_READING_INTERVAL (200 * NMT_MILLISECOND)
#define READING_PAUSE_FACTOR 100
/* While RSS has moved away from the last reading, by one part in this many, they come sooner. */
#define NOTABLE_CHANGE 50
#define HURRIED_PAUSE_FACTOR 10
#define FRUGAL_PAUSE_FACTOR 400
/* At that pace, each process's RSS is looked at no more often than this. */
#define FRUGAL_CHECK_INTERVAL (100 * NMT_MILLISECOND)
/* An idle process's share of shared pages changes as others come and go. */
#define MAX_IDLE_READING_AGE (600 * NMT_SECOND)
#define ALARM_INTERVAL (50 * NMT_MILLISECOND)
#define EXIT_EVENT_PATIENCE (200 * NMT_MILLISECOND)
#define LONGEST_BLOCK (2 * NMT_SECOND)
#define LONGEST_RUN (600 * NMT_SECOND)

struct answer {
    pid_t pid;
    uint64_t ticket;
    struct nmt_reading *reading; /* NULL if it failed */
    uint64_t cost;
    bool is_stuck; /* /proc did not answer, as while another thread keeps its mappings locked */
};

struct reading_job {
    struct nmt_job job;
    struct nmt_tracer *tracer;
    struct nmt_handle *handle;
    unsigned parts;
    uint64_t ticket;
    GPtrArray *studies;
    struct nmt_reading *reading;
};

static bool is_readable(const struct nmt_target *target)
{
    return !target->dormant && !target->process->handle->was_too_late;
}

static bool is_reading(const struct nmt_tracer *tracer)
{
    return nmt_workers_pending(tracer->workers, NMT_QUEUE_READINGS) || tracer->answers.length;
}

static void take_reading(struct nmt_job *job)
{
    struct reading_job *request = (struct reading_job *)job;

    request->reading = request->handle->type->read(request->handle, request->parts, NULL);
    if (request->reading) {
        nmt_studies_run(request->studies, request->handle, request->reading);
        request->reading->studies = g_steal_pointer(&request->studies);
    }
}

static void queue_answer(struct nmt_job *job)
{
    struct reading_job *request = (struct reading_job *)job;
    struct answer answer = {
        .pid = job->pid, .ticket = request->ticket, .is_stuck = job->has_expired};

    if (!job->has_expired) {
        answer.reading = g_steal_pointer(&request->reading);
        answer.cost = job->cost;
    }
    g_queue_push_tail(&request->tracer->answers, g_memdup2(&answer, sizeof(answer)));
}

static void free_job(struct nmt_job *job)
{
    struct reading_job *request = (struct reading_job *)job;

    g_clear_pointer(&request->studies, g_ptr_array_unref);
    nmt_reading_free(request->reading);
    nmt_handle_unref(request->handle);
    g_free(request);
}

static void free_answer(void *answer)
{
    nmt_reading_free(((struct answer *)answer)->reading);
    g_free(answer);
}

void nmt_refresh_clear(struct nmt_tracer *tracer)
{
    g_queue_clear_full(&tracer->answers, free_answer);
}

static void request_reading(struct nmt_tracer *tracer, struct nmt_target *target)
{
    static const struct nmt_job_type type = {
        NMT_QUEUE_READINGS, LONGEST_BLOCK, LONGEST_RUN, take_reading,
        queue_answer,       queue_answer,  free_job};
    struct reading_job request = {.job = {.type = &type, .pid = target->pid},
                                  .tracer = tracer,
                                  .handle = nmt_handle_ref(target->process->handle),
                                  .parts = nmt_reconcile_parts(target->process) |
                                           (target->placed->len ? NMT_READ_PATCHES : 0),
                                  .ticket = ++tracer->last_ticket,
                                  .studies = nmt_studies_begin(target->process, false)};

    target->ticket = request.ticket;
    target->needs_reading = false;
    target->read_rss = target->rss;
    nmt_reconcile_expect(target->process);
    nmt_targets_submit(&tracer->targets, g_memdup2(&request, sizeof(request)));
}

static void apply_readings(struct nmt_tracer *tracer)
{
    for (struct answer *answer; (answer = g_queue_pop_head(&tracer->answers));
         free_answer(answer)) {
        /* The tables must have caught up with the reading before the two are compared. */
        nmt_pump_drain(tracer);
        uint64_t now = nmt_clock_now();
        struct nmt_target *target = nmt_targets_find(&tracer->targets, answer->pid);
        bool is_frugal = nmt_context_is_frugal(&tracer->context);

        tracer->next_reading =
            now + answer->cost * (is_frugal ? FRUGAL_PAUSE_FACTOR : READING_PAUSE_FACTOR);
        tracer->next_hurried_reading =
            is_frugal ? tracer->next_reading : now + answer->cost * HURRIED_PAUSE_FACTOR;
        if (!target || target->ticket != answer->ticket)
            continue;
        target->next_reading = now + MIN_READING_INTERVAL;
        if (answer->is_stuck)
            nmt_process_warn(target->process, "reading its memory through /proc hung, so resident "
                                              "figures may be those of an earlier reading");
        nmt_life_take_reading(&tracer->targets, target, g_steal_pointer(&answer->reading));
    }
}

static void look_at_rss(struct nmt_tracer *tracer, struct nmt_target *target)
{
    uint64_t alarm = tracer->context.options.rss_alarm;

    nmt_targets_check_rss(&tracer->targets, target);
    uint64_t rss = target->rss;
    if (alarm && rss > alarm && !target->over_rss_alarm)
        nmt_targets_raise_alarm(&tracer->targets, target->pid, NMT_ALARM_RSS);
    /* One that hovers around the limit sets it off once. */
    target->over_rss_alarm = alarm && rss > (target->over_rss_alarm ? alarm - alarm / 10 : alarm);
}

static bool has_outgrown_reading(const struct nmt_target *target)
{
    uint64_t change = MAX(target->rss, target->read_rss) - MIN(target->rss, target->read_rss);

    return change > MAX(NMT_MIB, target->rss / NOTABLE_CHANGE);
}

static void check_on(struct nmt_tracer *tracer, struct nmt_target *target, uint64_t now)
{
    const struct nmt_process *process = target->process;

    if (!process->handle->type->has_exited(process->handle)) {
        if (is_readable(target))
            look_at_rss(tracer, target);
        if (is_readable(target) && has_outgrown_reading(target) && !target->ticket &&
            !is_reading(tracer) && now >= tracer->next_hurried_reading)
            request_reading(tracer, target);
        if (!tracer->context.is_system || !process->reading ||
            now > process->reading->started + MAX_IDLE_READING_AGE)
            nmt_targets_want_reading(&tracer->targets, target);
    } else if (!target->dead_since) {
        target->dead_since = now;
    } else if (now - target->dead_since > EXIT_EVENT_PATIENCE &&
               !nmt_life_is_waiting(&tracer->targets, target)) {
        pid_t pid = target->pid;

        nmt_ending_begin(&tracer->targets, target, target->dead_since, 0, NULL);
        tracer->targets.source->untrack(tracer->targets.source, pid, false);
    }
}

static void check_alarms(struct nmt_tracer *tracer, uint64_t now)
{
    if (!tracer->context.options.rss_alarm || now < tracer->next_alarm_check)
        return;
    for (guint i = 0; i < tracer->targets.live->len; i++) {
        struct nmt_target *target = tracer->targets.live->pdata[i];

        if (target->needs_reading && is_readable(target))
            look_at_rss(tracer, target);
    }
    tracer->next_alarm_check =
        now + MAX(ALARM_INTERVAL, (nmt_clock_now() - now) * READING_PAUSE_FACTOR);
}

static void request_next_reading(struct nmt_tracer *tracer, uint64_t now)
{
    const GPtrArray *live = tracer->targets.live;
    bool any_waits = false;

    for (guint tried = 0; tried < live->len; tried++) {
        struct nmt_target *target = live->pdata[tracer->reading_turn++ % live->len];

        if (target->needs_reading && now >= target->next_reading && !target->ticket &&
            is_readable(target)) {
            request_reading(tracer, target);
            return;
        }
        any_waits |= target->needs_reading;
    }
    tracer->targets.may_need_reading = any_waits;
}

void nmt_refresh_tend(struct nmt_tracer *tracer, uint64_t now)
{
    const GPtrArray *live = tracer->targets.live;

    if (live->len && now >= tracer->next_check) {
        if (nmt_context_is_frugal(&tracer->context))
            tracer->next_check = now + FRUGAL_CHECK_INTERVAL / live->len;
        check_on(tracer, live->pdata[tracer->check_turn++ % live->len], now);
    }
    check_alarms(tracer, now);
    if (tracer->targets.may_need_reading && !is_reading(tracer) && now >= tracer->next_reading)
        request_next_reading(tracer, now);
    apply_readings(tracer);
}

void nmt_refresh_now(struct nmt_tracer *tracer, pid_t pid, bool only_changed)
{
    nmt_pump_settle(tracer);
    for (guint i = 0; i < tracer->targets.live->len; i++) {
        struct nmt_target *target = tracer->targets.live->pdata[i];

        if ((!pid || target->pid == pid) && is_readable(target) &&
            (!only_changed || target->needs_reading))
            request_reading(tracer, target);
    }
    for (apply_readings(tracer); is_reading(tracer); apply_readings(tracer))
        nmt_pump_turn(tracer);
}
