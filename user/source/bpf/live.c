#include "source/bpf/live.h"

#include <errno.h>
#include <string.h>

#include "source/bpf/features.h"
#include "source/procfs/handle.h"

#define LAST_READING_GRACE (50 * NMT_MILLISECOND)
/* With no uprobe in it, the target hardly feels the wait. */
#define LAST_READING_GRACE_UNPROBED NMT_SECOND

static struct nmt_live_source *own(const struct nmt_source *source)
{
    return (struct nmt_live_source *)source;
}

static bool poll_ring(struct nmt_source *source, nmt_event_handler *handler, void *data)
{
    return nmt_ring_consume(nmt_capture_ring(own(source)->capture), handler, data);
}

static bool track(struct nmt_source *source, pid_t pid, bool own_child, GError **error)
{
    return nmt_capture_add_process(own(source)->capture, pid, own_child, error);
}

static void untrack(struct nmt_source *source, pid_t pid, bool has_exited)
{
    (has_exited ? nmt_capture_remove_process : nmt_capture_drop_process)(own(source)->capture, pid);
}

static struct nmt_handle *new_handle(struct nmt_live_source *live, pid_t pid, struct nmt_proc *proc)
{
    struct nmt_plan_options options = nmt_prober_options(live->prober, pid);

    return nmt_procfs_handle_new(live->images, pid, proc, &options);
}

struct nmt_handle *nmt_live_source_handle(struct nmt_live_source *live, struct nmt_proc *proc)
{
    return new_handle(live, proc->pid, proc);
}

static struct nmt_handle *open_handle(struct nmt_source *source, pid_t pid,
                                      const struct nmt_handle *before)
{
    if (before)
        return new_handle(own(source), pid, nmt_procfs_handle_proc(before));
    struct nmt_proc *proc = nmt_proc_pin(pid);
    struct nmt_handle *handle = new_handle(own(source), pid, proc);

    nmt_proc_unref(proc);
    return handle;
}

static uint64_t lost_events(const struct nmt_source *source, pid_t pid)
{
    return nmt_capture_lost_events(own(source)->capture, pid);
}

static bool had_ended(const struct nmt_source *source, uint64_t time)
{
    return nmt_cutoff_had_cut(own(source)->cutoff, time);
}

static void probe(struct nmt_source *source, const struct nmt_probe_request *request,
                  struct nmt_probe_result *result)
{
    nmt_prober_serve(own(source)->prober, request, result);
}

/* A return probe's trampoline cannot return on a shadow stack before Linux 6.11. */
static bool may_meet_shadow_stack(const struct nmt_proc *running)
{
    g_autofree char *status = running ? nmt_proc_read(running->directory, "status") : NULL;

    return (running ? status && strstr(status, NMT_STATUS_SHADOW_STACK)
                    : nmt_features_shadow_stacks()) &&
           nmt_features_shadow_stacks_break_return_probes();
}

static bool start_safeguards(struct nmt_live_source *live, const struct nmt_context *context,
                             bool own_child, GError **error)
{
    const struct nmt_trace_options *options = &context->options;
    bool has_uprobes = nmt_context_measures(context, NMT_FIGURE_BLOCKS | NMT_FIGURE_SAMPLES) ||
                       options->libc_mappings;

    live->guard = nmt_guard_start(
        live->capture, (struct nmt_guard_options){options->may_fork_guard, own_child}, error);
    if (!live->guard)
        return false;
    struct nmt_cutoff_options cutoff = {options->ending_signals, nmt_guard_alarm(live->guard),
                                        has_uprobes ? LAST_READING_GRACE
                                                    : LAST_READING_GRACE_UNPROBED};
    live->cutoff = nmt_cutoff_start(live->capture, cutoff, error);
    return live->cutoff;
}

static bool load(struct nmt_live_source *live, const struct nmt_context *context,
                 const struct nmt_proc *first, bool own_child, GError **error)
{
    const struct nmt_trace_options *options = &context->options;
    bool blocks = nmt_context_measures(context, NMT_FIGURE_BLOCKS);
    bool bursts = nmt_context_measures(context, NMT_FIGURE_SAMPLES);
    bool touches = nmt_context_measures(context, NMT_FIGURE_TOUCHES) || bursts;
    bool everywhere = nmt_context_traces_all(context);
    struct nmt_capture_options capture = {.ring_bytes = (uint32_t)options->ring_bytes,
                                          .stack_bytes = (uint32_t)options->stack_bytes,
                                          .kernel_mappings = !options->libc_mappings,
                                          .avoids_tracepoints = bursts,
                                          .bursts = bursts,
                                          .faults = touches || options->max_overhead > 0,
                                          .follow = options->follow || !first,
                                          .holds_children = own_child && options->follow && blocks,
                                          .other_execs = first        ? NMT_OTHER_EXECS_IGNORED
                                                         : everywhere ? NMT_OTHER_EXECS_TRACED
                                                                      : NMT_OTHER_EXECS_ANNOUNCED,
                                          .memo = !options->no_memo,
                                          .perf_uprobes = options->perf_uprobes};
    /* Before the ring is mapped, which would make this trial's fork slow. */
    struct nmt_plan_options plan = {.heap = blocks,
                                    .shadow_stacks = nmt_features_shadow_stacks(),
                                    .avoid_return_probes =
                                        options->avoid_return_probes ||
                                        may_meet_shadow_stack(own_child ? NULL : first) ||
                                        nmt_features_seccomp_breaks_return_probes()};

    live->capture = nmt_capture_new(&capture, error);
    if (!live->capture || ((blocks || bursts) && !nmt_features_check_uprobes(error)) ||
        (touches && !nmt_capture_sample_faults(live->capture, error)) ||
        !start_safeguards(live, context, own_child, error))
        return false;
    plan.libc_mappings = !nmt_capture_mapping_hooks(live->capture);
    live->prober =
        nmt_prober_new(live->capture, plan, everywhere, first && own_child ? first->pid : 0);
    if (bursts)
        live->bursts = nmt_bursts_start(live->capture, live->prober, options->max_overhead, error);
    return !bursts || live->bursts;
}

struct nmt_live_source *nmt_live_source_new(const struct nmt_context *context,
                                            const struct nmt_proc *first, bool own_child,
                                            GError **error)
{
    struct nmt_live_source *live = g_new(struct nmt_live_source, 1);

    *live = (struct nmt_live_source){
        .source = {poll_ring, track, untrack, open_handle, lost_events, had_ended, probe},
        .images = nmt_images_new(context->options.debug_directories)};
    if (!first || context->options.follow)
        nmt_images_expect_many(live->images);
    if (!load(live, context, first, own_child, error))
        g_clear_pointer(&live, nmt_live_source_free);
    return live;
}

void nmt_live_source_free(struct nmt_live_source *live)
{
    if (!live)
        return;
    nmt_cutoff_free(live->cutoff);
    nmt_bursts_free(live->bursts);
    nmt_prober_free(live->prober);
    if (live->capture)
        nmt_capture_remove_probes(live->capture);
    nmt_guard_free(live->guard);
    nmt_capture_free(live->capture);
    nmt_images_unref(live->images);
    g_free(live);
}

bool nmt_live_source_may_hold(struct nmt_live_source *live, pid_t pid, bool is_system)
{
    bool may_signal = (kill(pid, 0) == 0 || errno != EPERM) &&
                      (!is_system || nmt_features_may_signal_any_process());

    if (!may_signal)
        nmt_capture_holds(live->capture).state->guarded = false;
    return may_signal;
}
