#include "source/bpf/bursts.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/threads.h"
#include "source/bpf/burst_budget.h"
#include "source/bpf/burst_probes.h"
#include "source/bpf/calibrate.h"

/* A burst must end on time even when the target's threads fill every core. */
#define NICENESS (-15)
/* For the stacks that must be copied, and for caches that a burst leaves cold. */
#define COST_MARGIN 1.3
/* A single step leaves a virtual machine, and costs a program far more than it costs a loop. */
#define STEP_MARGIN 2.0
#define UNCALIBRATED ((struct nmt_trap_cost){2000, 15000})
/* A mapping call has two traps, and its stack is seldom known. */
#define TRAPS_FOR_MAPPING 4
/* Placing waits for a grace period, which stalls nobody. Any longer is a wait for some process. */
#define HARMLESS_WAIT (50 * NMT_MILLISECOND)
/* The others probe only the functions that have been called so far. */
#define WHOLE_BURST_PERIOD 8

struct nmt_bursts {
    struct nmt_capture *capture;
    struct nmt_prober *prober;
    double percent;
    GThread *thread;

    GMutex lock; /* guards the rest */
    GCond changed;
    struct nmt_burst_subject subject;
    unsigned revision; /* of the subject */
    struct nmt_burst_tally tally;
    bool is_crowded_out;
    bool is_ending;
};

/* What only the thread uses. */
struct runner {
    struct nmt_bursts *bursts;
    volatile struct nmt_burst_state *state;
    struct nmt_trap_cost trap_cost;
    struct nmt_burst_budget budget;
    double heap_cost; /* these two so far */
    double mapping_cost;

    struct nmt_burst_subject subject;
    unsigned revision;
    struct nmt_plan_options options;
    bool returns_are_unsafe;
    unsigned count; /* of this subject's bursts */
    struct nmt_burst_probes probes;
    bool is_open;
    struct nmt_burst_tally tally;
};

static void set_subject(struct nmt_burst_subject *subject, const struct nmt_burst_subject *other)
{
    struct nmt_burst_subject old = *subject;

    *subject = *other;
    if (subject->proc) {
        nmt_proc_ref(subject->proc);
        g_ptr_array_ref(subject->images);
    }
    if (old.proc) {
        nmt_proc_unref(old.proc);
        g_ptr_array_unref(old.images);
    }
}

static void close_burst(struct runner *runner)
{
    nmt_capture_stop_heap(runner->bursts->capture);
    nmt_burst_probes_remove(&runner->probes, runner->state->was_hit);
    runner->tally.gaps += runner->is_open;
    runner->is_open = false;
}

static void plan(struct runner *runner)
{
    if (nmt_burst_probes_plan(&runner->probes, runner->subject.images, &runner->options)) {
        runner->count = 0;
        close_burst(runner);
    }
}

/* A change to the trace's return probes holds for the bursts too. */
static void review_options(struct runner *runner, bool has_new_images)
{
    struct nmt_plan_options trace = nmt_prober_options(runner->bursts->prober, 0);
    bool avoids = trace.avoid_return_probes || runner->returns_are_unsafe;

    if (!has_new_images && avoids == runner->options.avoid_return_probes)
        return;
    runner->options = (struct nmt_plan_options){
        .bursts = true, .avoid_return_probes = avoids, .shadow_stacks = trace.shadow_stacks};
    plan(runner);
}

static void open_burst(struct runner *runner)
{
    struct nmt_capture *capture = runner->bursts->capture;
    g_autoptr(GError) error = NULL;

    if (nmt_burst_probes_need_return_probes(&runner->probes) &&
        !runner->subject.ignores_signal_stacks &&
        nmt_capture_returns_are_unsafe(capture, runner->subject.proc->pid)) {
        runner->returns_are_unsafe = true;
        review_options(runner, false);
    }
    uint64_t began = nmt_clock_now();
    uint64_t cpu_time = nmt_clock_thread_cpu();
    bool is_whole = runner->count++ % WHOLE_BURST_PERIOD == 0;
    runner->is_open = nmt_burst_probes_place(&runner->probes, nmt_capture_uprobe_programs(capture),
                                             runner->subject.proc,
                                             is_whole ? NULL : runner->state->was_hit, &error);
    runner->state->began = nmt_clock_now();
    /* Taking them out costs as much again. */
    uint64_t cost = 2 * (nmt_clock_thread_cpu() - cpu_time +
                         nmt_excess(runner->state->began - began, HARMLESS_WAIT));
    nmt_burst_budget_update(&runner->budget, runner->state->began, 0, 0);
    nmt_burst_budget_open(&runner->budget, (double)cost, g_random_double());
    runner->tally.cost += cost;
    runner->tally.bursts += runner->is_open;
    if (runner->is_open)
        nmt_capture_resume_heap(capture);
    else if (error->code != ESRCH)
        g_strlcpy(runner->tally.failure, error->message, sizeof(runner->tally.failure));
}

static void settle(struct runner *runner)
{
    const volatile struct nmt_burst_state *state = runner->state;
    struct nmt_trap_cost each = runner->trap_cost;
    double heap = COST_MARGIN * (double)state->emulated_traps * each.emulated +
                  STEP_MARGIN * (double)state->stepped_traps * each.stepped +
                  (double)state->walking_time;
    double mappings = (double)state->mapping_calls * TRAPS_FOR_MAPPING * each.emulated;
    double cost = heap - runner->heap_cost + mappings - runner->mapping_cost;
    uint64_t now = nmt_clock_now();

    runner->tally.cost += (uint64_t)cost;
    runner->tally.probed_time += runner->is_open ? now - runner->budget.updated : 0;
    nmt_burst_budget_update(&runner->budget, now, cost, mappings - runner->mapping_cost);
    runner->heap_cost = heap;
    runner->mapping_cost = mappings;
}

/* Hands over the tally, sleeps, and takes any new subject. Returns false at the end. */
static bool pause_and_listen(struct runner *runner)
{
    struct nmt_bursts *bursts = runner->bursts;
    uint64_t pause = runner->probes.plans->len
                         ? nmt_burst_budget_pause(&runner->budget, runner->is_open)
                         : NMT_SECOND / 4;
    bool is_other = false;

    g_mutex_lock(&bursts->lock);
    if (runner->subject.program == bursts->subject.program)
        nmt_burst_tally_add(&bursts->tally, &runner->tally);
    runner->tally = (struct nmt_burst_tally){0};
    bursts->is_crowded_out |= nmt_burst_budget_is_crowded_out(&runner->budget);
    if (!bursts->is_ending && runner->revision == bursts->revision)
        g_cond_wait_until(&bursts->changed, &bursts->lock,
                          g_get_monotonic_time() + (int64_t)(pause / 1000));
    bool is_new = runner->revision != bursts->revision;
    bool is_ending = bursts->is_ending;
    if (is_new) {
        is_other = runner->subject.program != bursts->subject.program;
        runner->revision = bursts->revision;
        set_subject(&runner->subject, &bursts->subject);
    }
    g_mutex_unlock(&bursts->lock);
    settle(runner);
    if (is_other) {
        close_burst(runner);
        nmt_burst_probes_remove(&runner->probes, NULL);
        runner->tally = (struct nmt_burst_tally){0};
        runner->count = 0;
        runner->returns_are_unsafe = false;
    }
    review_options(runner, is_new);
    return !is_ending;
}

static void *run(void *data)
{
    struct nmt_bursts *bursts = data;
    struct runner runner = {.bursts = bursts, .state = nmt_capture_burst_state(bursts->capture)};

    setpriority(PRIO_PROCESS, 0, NICENESS);
    nmt_burst_probes_init(&runner.probes);
    runner.trap_cost = nmt_calibrate_traps(nmt_capture_uprobe_programs(bursts->capture));
    if (runner.trap_cost.emulated < 1 || runner.trap_cost.stepped < 1)
        runner.trap_cost = UNCALIBRATED;
    runner.state->emulated_traps = runner.state->stepped_traps = 0;
    runner.budget = nmt_burst_budget_begin(bursts->percent, nmt_clock_now());
    while (pause_and_listen(&runner)) {
        if (!runner.is_open || runner.budget.credit <= 0)
            close_burst(&runner);
        if (!runner.is_open && runner.probes.plans->len &&
            nmt_burst_budget_may_open(&runner.budget))
            open_burst(&runner);
    }
    nmt_burst_probes_clear(&runner.probes);
    set_subject(&runner.subject, &(struct nmt_burst_subject){0});
    return NULL;
}

struct nmt_bursts *nmt_bursts_start(struct nmt_capture *capture, struct nmt_prober *prober,
                                    double budget, GError **error)
{
    struct nmt_bursts *bursts = g_new(struct nmt_bursts, 1);

    *bursts = (struct nmt_bursts){.capture = capture, .prober = prober, .percent = budget};
    g_mutex_init(&bursts->lock);
    g_cond_init(&bursts->changed);
    nmt_capture_stop_heap(capture);
    bursts->thread = nmt_thread_start("bursts", run, bursts, error);
    if (!bursts->thread)
        g_clear_pointer(&bursts, nmt_bursts_free);
    return bursts;
}

void nmt_bursts_free(struct nmt_bursts *bursts)
{
    if (!bursts)
        return;
    g_mutex_lock(&bursts->lock);
    bursts->is_ending = true;
    g_cond_signal(&bursts->changed);
    g_mutex_unlock(&bursts->lock);
    if (bursts->thread)
        g_thread_join(bursts->thread);
    set_subject(&bursts->subject, &(struct nmt_burst_subject){0});
    g_cond_clear(&bursts->changed);
    g_mutex_clear(&bursts->lock);
    g_free(bursts);
}

void nmt_bursts_aim(struct nmt_bursts *bursts, const struct nmt_burst_subject *subject)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);

    if (subject->program != bursts->subject.program)
        bursts->tally = (struct nmt_burst_tally){0};
    set_subject(&bursts->subject, subject);
    bursts->revision++;
    g_cond_signal(&bursts->changed);
}

struct nmt_burst_tally nmt_bursts_take_tally(struct nmt_bursts *bursts)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    struct nmt_burst_tally tally = bursts->tally;

    bursts->tally = (struct nmt_burst_tally){0};
    return tally;
}

bool nmt_bursts_are_crowded_out(struct nmt_bursts *bursts)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);

    return bursts->is_crowded_out;
}
