#include "session/throttle.h"

#include "core/probing.h"
#include "core/reconcile.h"

#define WARNING_OVERHEAD 20.0

void nmt_throttle_init(struct nmt_tracer *tracer)
{
    double most = tracer->context.options.max_overhead;

    tracer->overhead.programs = nmt_capture_uprobe_programs(tracer->live->capture);
    tracer->overhead.budget = most > 0 ? most : WARNING_OVERHEAD;
    tracer->overhead_settled = !tracer->context.meter->fallback;
}

static void fall_back(struct nmt_tracer *tracer, double percent, uint64_t now)
{
    struct nmt_context *context = &tracer->context;
    g_autoptr(GError) error = NULL;

    context->meter = context->meter->fallback;
    if (!nmt_context_measures(context, NMT_FIGURE_BLOCKS)) {
        nmt_capture_stop_heap(tracer->live->capture);
        nmt_probing_stop_allocators(&tracer->targets);
    }
    if (nmt_context_measures(context, NMT_FIGURE_TOUCHES)) {
        nmt_capture_sample_faults(tracer->live->capture, &error);
        for (guint i = 0; i < tracer->targets.live->len; i++)
            nmt_reconcile_mark_resident(
                ((struct nmt_target *)tracer->targets.live->pdata[i])->process);
    }
    nmt_context_warn(
        &tracer->context,
        "the probes cost an estimated %.0f%% of a core, over --max-overhead %g%%, so the trace "
        "dropped to level %s at %.1f s; malloc figures are as they were then",
        percent, tracer->overhead.budget, nmt_level_names[nmt_meter_level(context->meter)],
        nmt_context_elapsed(&tracer->context, now));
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
        fall_back(tracer, percent, now);
    else
        nmt_context_warn(&tracer->context,
                         "the probes' overhead is an estimated %.0f%% of a core; --max-overhead "
                         "sets a budget, and --level pages probes no allocator",
                         percent);
}
