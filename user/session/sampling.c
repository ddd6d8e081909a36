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
#define SMALLEST_OF_SYSTEM (4 * NMT_MIB)

static bool is_candidate(const struct nmt_tracer *tracer, const struct nmt_target *target)
{
    return !target->dormant && target->process->reading && !target->process->handle->was_too_late &&
           (!tracer->context.is_system || target->rss >= SMALLEST_OF_SYSTEM);
}

/* The one that has grown most since its last turn of this kind. A first turn goes by size. */
static struct nmt_target *choose(const struct nmt_tracer *tracer, enum nmt_turn_kind kind,
                                 uint64_t now)
{
    struct nmt_target *best = NULL;
    double most = -1;

    for (guint i = 0; i < tracer->targets.live->len; i++) {
        struct nmt_target *target = tracer->targets.live->pdata[i];
        const struct nmt_turn *last = &target->turns[kind];
        double need = last->time ? (double)nmt_excess(target->rss, last->rss) +
                                       IDLE_GROWTH * nmt_clock_seconds(now - last->time)
                                 : (double)nmt_excess(target->rss, target->first_rss) +
                                       (double)target->rss / NMT_KIB;

        if (is_candidate(tracer, target) && need > most) {
            most = need;
            best = target;
        }
    }
    if (best)
        best->turns[kind] = (struct nmt_turn){now, best->rss};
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
            now + MAX(LEAST_CENSUS_INTERVAL,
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
