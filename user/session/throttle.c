#include "core/reconcile.h"
#include "session/state.h"

static void drop_to_pages(struct nmt_tracer *tracer, double percent, uint64_t now)
{
    g_autoptr(GError) error = NULL;

    nmt_capture_stop_heap(tracer->capture);
    nmt_prober_stop_heap(tracer->prober);
    nmt_capture_sample_faults(tracer->capture, &error);
    tracer->context.meter = tracer->context.meter->fallback;
    for (guint i = 0; i < tracer->targets.live->len; i++) {
        struct nmt_target *target = tracer->targets.live->pdata[i];

        nmt_probes_replan(target->probes, target->process);
        nmt_reconcile_mark_resident(target->process);
    }
    nmt_context_warn(
        &tracer->context,
        "the probes cost an estimated %.0f%% of a core, over --max-overhead %g%%, so the trace "
        "dropped to level pages at %.1f s; malloc figures are as they were then",
        percent, tracer->overhead.budget, nmt_context_elapsed(&tracer->context, now));
    if (error)
        nmt_context_warn(&tracer->context, "pages are not sampled: %s", error->message);
}

void nmt_throttle_tend(struct nmt_tracer *tracer, uint64_t now)
{
    double percent = tracer->overhead_settled ? 0 : nmt_overhead_check(&tracer->overhead, now);

    if (percent <= 0 || !tracer->targets.live->len)
        return;
    tracer->overhead_settled = true;
    if (tracer->context.options.max_overhead > 0)
        drop_to_pages(tracer, percent, now);
    else
        nmt_context_warn(&tracer->context,
                         "the probes' overhead is an estimated %.0f%% of a core; --max-overhead "
                         "sets a budget, and --level pages probes no allocator",
                         percent);
}
