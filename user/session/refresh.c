#include "core/reconcile.h"
#include "session/state.h"

/* A process that dies unasked keeps its last reading, so readings are frequent while cheap. */
#define MIN_READING_INTERVAL (200 * NMT_MILLISECOND)
#define READING_PAUSE_FACTOR 100
/* While RSS has moved away from the last reading, by one part in this many, they come sooner. */
#define NOTABLE_CHANGE 50
#define HURRIED_PAUSE_FACTOR 10
/* An idle process's share of shared pages changes as others come and go. */
#define MAX_IDLE_READING_AGE (600 * NMT_SECOND)
#define ALARM_INTERVAL (50 * NMT_MILLISECOND)
#define EXIT_EVENT_PATIENCE (200 * NMT_MILLISECOND)

static bool is_readable(const struct nmt_target *target)
{
    return !target->dormant && target->process->proc;
}

static void request_reading(struct nmt_tracer *tracer, struct nmt_target *target)
{
    target->ticket = ++tracer->last_ticket;
    target->needs_reading = false;
    target->read_rss = target->rss;
    tracer->readings_under_way++;
    nmt_reconcile_expect(target->process);
    nmt_sampler_request(tracer->sampler, target->process->proc,
                        nmt_reconcile_parts(target->process) |
                            (nmt_probes_any(target->probes) ? NMT_READ_PATCHES : 0),
                        target->ticket);
}

static void apply_reading(struct nmt_tracer *tracer, struct nmt_target *target,
                          struct nmt_sample *sample)
{
    struct nmt_process *process = target->process;
    /* Code that only a reading reveals may have run since the one before. */
    uint64_t unseen_since = process->reading ? process->reading->started : process->began;

    target->ticket = 0;
    target->next_reading = nmt_clock_now() + MIN_READING_INTERVAL;
    target->needs_ledger = target->needs_interval = true;
    if (sample->is_stuck)
        nmt_process_warn(process, "reading its memory through /proc hung, so resident figures may "
                                  "be those of an earlier reading");
    /* At the end of the trace it is we who remove them. */
    if (sample->reading && !nmt_cutoff_had_cut(tracer->cutoff, sample->reading->patches_read))
        nmt_probes_check(target->probes, process, sample->reading);
    nmt_reconcile(process, g_steal_pointer(&sample->reading));
    nmt_targets_probe(&tracer->targets, target, NULL);
    nmt_probes_note_gaps(target->probes, process, unseen_since);
    nmt_probes_drop_unmapped(target->probes, process);
}

static void apply_readings(struct nmt_tracer *tracer)
{
    for (struct nmt_sample *sample; (sample = nmt_sampler_take(tracer->sampler));
         nmt_sample_free(sample)) {

        /* The tables must have caught up with the reading before the two are compared. */
        nmt_tracer_drain(tracer);
        tracer->readings_under_way--;
        tracer->next_reading = nmt_clock_now() + sample->cost * READING_PAUSE_FACTOR;
        tracer->next_hurried_reading = nmt_clock_now() + sample->cost * HURRIED_PAUSE_FACTOR;
        struct nmt_target *target = nmt_targets_find(&tracer->targets, sample->proc->pid);
        if (target && target->ticket == sample->ticket)
            apply_reading(tracer, target, sample);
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

static void patrol(struct nmt_tracer *tracer, struct nmt_target *target, uint64_t now)
{
    const struct nmt_process *process = target->process;

    if (process->proc && !nmt_proc_has_exited(process->proc)) {
        if (is_readable(target))
            look_at_rss(tracer, target);
        if (is_readable(target) && has_outgrown_reading(target) && !tracer->readings_under_way &&
            now >= tracer->next_hurried_reading)
            request_reading(tracer, target);
        if (!tracer->context.is_system || !process->reading ||
            now > process->reading->started + MAX_IDLE_READING_AGE)
            nmt_targets_want_reading(&tracer->targets, target);
    } else if (!target->dead_since) {
        target->dead_since = now;
    } else if (now - target->dead_since > EXIT_EVENT_PATIENCE) {
        pid_t pid = target->pid;

        nmt_targets_end(&tracer->targets, target, target->dead_since, 0);
        nmt_capture_drop_process(tracer->capture, pid);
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

        if (target->needs_reading && now >= target->next_reading && is_readable(target)) {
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

    if (live->len)
        patrol(tracer, live->pdata[tracer->patrol_turn++ % live->len], now);
    check_alarms(tracer, now);
    if (tracer->targets.may_need_reading && !tracer->readings_under_way &&
        now >= tracer->next_reading)
        request_next_reading(tracer, now);
    apply_readings(tracer);
}

void nmt_refresh_now(struct nmt_tracer *tracer, pid_t pid, bool only_changed)
{
    nmt_tracer_drain(tracer);
    for (guint i = 0; i < tracer->targets.live->len; i++) {
        struct nmt_target *target = tracer->targets.live->pdata[i];

        if ((!pid || target->pid == pid) && is_readable(target) &&
            (!only_changed || target->needs_reading))
            request_reading(tracer, target);
    }
    while (tracer->readings_under_way) {
        nmt_tracer_wait(tracer, -1, 1);
        nmt_tracer_drain(tracer);
        apply_readings(tracer);
    }
}
