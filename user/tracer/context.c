#include "tracer/context.h"

#include "base/clock.h"

void nmt_context_init(struct nmt_context *context, const struct nmt_trace_options *options,
                      uint64_t now)
{
    *context = (struct nmt_context){.options = *options,
                                    .classifier = nmt_classifier_new(options->rules),
                                    .images = nmt_images_new(),
                                    .started = now};
}

void nmt_context_clear(struct nmt_context *context)
{
    nmt_memo_free(context->memo);
    nmt_images_free(context->images);
    nmt_classifier_free(context->classifier);
}

double nmt_context_elapsed(const struct nmt_context *context, uint64_t time)
{
    return nmt_clock_seconds(nmt_excess(time, context->started));
}
