#include "session/sampling.h"

#include "core/probing.h"
#include "core/runtimes.h"
#include "session/censuses.h"
#include "source/procfs/handle.h"

#define AIM_INTERVAL (250 * NMT_MILLISECOND)
/* Where there are several, one that has no allocator to probe gives way after this long. */
#define LONGEST_TURN (2 * NMT_SECOND)
/* Censuses take this many percent of a core for each percent of the budget, up to the last. */
#define CENSUS_SHARE 1.0
#define HURRIED_CENSUS_SHARE 5.0
#define MOST_CENSUS_SHARE 25.0
#define LEAST_CENSUS_INTERVAL (280 * NMT_MILLISECOND)
/* A process whose RSS stands still gets a turn as if it had grown by this much a second. */
#define IDLE_GROWTH 16.0
#define FAVOUR_OF_SERIES 8
/* The last censuses of a service take at most this share of the trace's time, or this long. */
#define LAST_CENSUSES_SHARE 0.3
#define LAST_CENSUSES_TIME (2.0 * NMT_SECOND)
#define LEAST_LAST_CENSUSES 3
#define SMALLEST_OF_SYSTEM (4 * NMT_MIB)

static bool is_of_service(const struct nmt_tracer *tracer)
{
    return tracer->context.options.is_service && tracer->targets.live->len > 1;
}

static bool is_candidate(const struct nmt_tracer *tracer, const struct nmt_target *target)
{
    return !target->dormant && target->process->reading && !target->process->handle->was_too_late &&
           (!tracer->context.is_system || tracer->context.options.is_service ||
            target->rss >= SMALLEST_OF_SYSTEM);
}

static void weigh_service(const struct nmt_tracer *tracer)
{
    for (guint i = 0; is_of_service(tracer) && i < tracer->targets.live->len; i++) {
        struct nmt_target *target = tracer->targets.live->pdata[i];
        const struct nmt_proc *proc = nmt_procfs_handle_proc(target->process->handle);

        target->anonymous = proc ? nmt_proc_anonymous(proc) : 0;
        if (!target->first_anonymous)
            target->first_anonymous = target->anonymous;
    }
}

static uint64_t size_of(const struct nmt_tracer *tracer, const struct nmt_target *target)
{
    return is_of_service(tracer) ? target->anonymous : target->rss;
}

/*
 * How much it has grown since its last turn of this kind. A first turn goes by size. Where many
 * workers grow alike, a few are looked at often enough to show growth, and speak for the rest.
 */
static double need_of(const struct nmt_tracer *tracer, const struct nmt_target *target,
                      enum nmt_turn_kind kind, uint64_t now)
{
    const struct nmt_turn *last = &target->turns[kind];
    bool is_service = is_of_service(tracer);
    uint64_t size = size_of(tracer, target);

    if (!last->time)
        return (double)nmt_excess(size, is_service ? target->first_anonymous : target->first_rss) +
               (double)size / NMT_KIB;
    if (is_service && kind == NMT_TURN_OF_CENSUS && now < last->time + LEAST_CENSUS_INTERVAL)
        return -1;
    return (double)nmt_excess(size, last->rss) * (is_service ? FAVOUR_OF_SERIES : 1) +
           IDLE_GROWTH * nmt_clock_seconds(now - last->time);
}

static struct nmt_target *choose(const struct nmt_tracer *tracer, enum nmt_turn_kind kind,
                                 uint64_t now)
{
    struct nmt_target *best = NULL;
    double most = -1;

    for (guint i = 0; i < tracer->targets.live->len; i++) {
        struct nmt_target *target = tracer->targets.live->pdata[i];
        double need = need_of(tracer, target, kind, now);

        if (is_candidate(tracer, target) && need > most) {
            most = need;
            best = target;
        }
    }
    if (best)
        best->turns[kind] = (struct nmt_turn){now, size_of(tracer, best)};
    return best;
}

static struct nmt_target *subject_of(struct nmt_tracer *tracer)
{
    struct nmt_target *target = nmt_targets_find(&tracer->targets, tracer->sampling.pid);

    return target && target->process->program == tracer->sampling.program ? target : NULL;
}

static void collect(struct nmt_tracer *tracer)
{
    struct nmt_target *subject = subject_of(tracer);

    if (subject) {
        struct nmt_burst_tally tally = nmt_bursts_take_tally(tracer->live->bursts);

        tracer->sampling.has_had_burst |= tally.bursts;
        nmt_burst_tally_add(&subject->process->samples->tally, &tally);
    }
}

static void aim(struct nmt_tracer *tracer, const struct nmt_target *target)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func((GDestroyNotify)nmt_image_unref);
    const struct nmt_process *process = target ? target->process : NULL;
    struct nmt_burst_subject subject = {0};

    for (guint i = 0; process && i < process->code->len; i++) {
        struct nmt_image *image =
            g_array_index(process->code, struct nmt_code_range, i).module->image;

        if (image && !g_ptr_array_find(images, image, NULL))
            g_ptr_array_add(images, nmt_image_ref(image));
    }
    if (process)
        subject =
            (struct nmt_burst_subject){nmt_procfs_handle_proc(process->handle), process->program,
                                       images, nmt_runtimes_call_c_on_thread_stack(process)};
    tracer->sampling.pid = process ? process->pid : 0;
    tracer->sampling.program = subject.program;
    nmt_bursts_aim(tracer->live->bursts, &subject);
}

static void tend_bursts(struct nmt_tracer *tracer, uint64_t now)
{
    struct nmt_sampling *sampling = &tracer->sampling;
    struct nmt_target *subject = subject_of(tracer);
    struct nmt_target *next = subject;

    if (now < sampling->next_aim && (subject || tracer->context.is_system))
        return;
    sampling->next_aim = now + AIM_INTERVAL;
    weigh_service(tracer);
    collect(tracer);
    if (!subject || sampling->has_had_burst ||
        now > subject->turns[NMT_TURN_OF_BURSTS].time + LONGEST_TURN)
        next = choose(tracer, NMT_TURN_OF_BURSTS, now);
    if (next != subject) {
        sampling->has_had_burst = false;
        if (subject)
            subject->process->samples->tally.gaps++;
    }
    if (next || sampling->program)
        aim(tracer, next);
    if (!sampling->has_dropped_mappings && nmt_bursts_are_crowded_out(tracer->live->bursts)) {
        sampling->has_dropped_mappings = true;
        nmt_probing_stop_mappings(&tracer->targets);
        nmt_context_warn(&tracer->context,
                         "mapping calls took most of the budget, so from %.1f s new mappings have "
                         "no call sites",
                         nmt_context_elapsed(&tracer->context, now));
    }
}

static uint64_t pause_after_census(const struct nmt_tracer *tracer)
{
    const struct nmt_trace_options *options = &tracer->context.options;
    double factor = options->is_hurried ? HURRIED_CENSUS_SHARE : CENSUS_SHARE;
    double share = MIN(factor * options->max_overhead, MOST_CENSUS_SHARE) / 100;
    uint64_t pause = (uint64_t)((double)tracer->last_census_cost * (1 / share - 1));

    /* Two censuses cannot tell growth from one step, so a short trace has one in its middle. */
    if (tracer->censuses_taken == 1 && options->duration && !tracer->context.is_system)
        return MIN(pause, nmt_excess(options->duration / 2, tracer->last_census_cost));
    return pause;
}

static void tend_censuses(struct nmt_tracer *tracer, uint64_t now)
{
    if (tracer->censuses_under_way || now < tracer->sampling.next_census ||
        (tracer->censuses_taken && now < tracer->last_census_ended + pause_after_census(tracer)))
        return;
    const struct nmt_target *target = choose(tracer, NMT_TURN_OF_CENSUS, now);

    if (target)
        nmt_censuses_request(tracer, target, false);
    /* One that has run for long has room for few of them in its history anyway. */
    if (target || tracer->context.is_system)
        tracer->sampling.next_census =
            now +
            MAX(LEAST_CENSUS_INTERVAL /
                    (is_of_service(tracer) ? MIN(tracer->targets.live->len, FAVOUR_OF_SERIES) : 1),
                MIN((now - tracer->context.started) / NMT_MAX_MOMENTS / 2, 5 * NMT_SECOND));
}

void nmt_sampling_tend(struct nmt_tracer *tracer, uint64_t now)
{
    if (!tracer->live->bursts)
        return;
    tend_bursts(tracer, now);
    tend_censuses(tracer, now);
}

void nmt_sampling_end(struct nmt_tracer *tracer)
{
    if (!tracer->live->bursts)
        return;
    collect(tracer);
    aim(tracer, NULL);
}

static int compare_gains(const void *one, const void *other)
{
    const struct nmt_target *a = *(const struct nmt_target *const *)one;
    const struct nmt_target *b = *(const struct nmt_target *const *)other;
    double weights[] = {(double)nmt_excess(a->anonymous, a->first_anonymous),
                        (double)nmt_excess(b->anonymous, b->first_anonymous)};

    return NMT_COMPARE(
        weights[1] * (b->process->census ? FAVOUR_OF_SERIES : 1) + (double)b->anonymous / NMT_KIB,
        weights[0] * (a->process->census ? FAVOUR_OF_SERIES : 1) + (double)a->anonymous / NMT_KIB);
}

bool nmt_sampling_take_last_censuses(struct nmt_tracer *tracer)
{
    if (!tracer->live->bursts || !is_of_service(tracer))
        return false;
    uint64_t deadline =
        tracer->stopped_at +
        (uint64_t)MAX(LAST_CENSUSES_SHARE * (double)(tracer->stopped_at - tracer->context.started),
                      LAST_CENSUSES_TIME);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

    weigh_service(tracer);
    g_ptr_array_extend(order, tracer->targets.live, NULL, NULL);
    g_ptr_array_sort(order, compare_gains);
    for (guint i = 0; i < order->len; i++)
        g_array_append_val(pids, ((const struct nmt_target *)order->pdata[i])->pid);
    for (guint i = 0; i < pids->len && (i < LEAST_LAST_CENSUSES || nmt_clock_now() < deadline); i++)
        nmt_censuses_take(tracer, g_array_index(pids, pid_t, i),
                          tracer->context.options.census.peeks);
    return true;
}
