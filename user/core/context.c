#include "core/context.h"

void nmt_context_init(struct nmt_context *context, const struct nmt_trace_options *options,
                      uint64_t now)
{
    *context = (struct nmt_context){.options = *options,
                                    .first_meter = nmt_meters[options->level],
                                    .meter = nmt_meters[options->level],
                                    .rulebook = nmt_rulebook_new(options->rules),
                                    .started = now,
                                    .started_wall = g_get_real_time(),
                                    .warnings = g_ptr_array_new_with_free_func(g_free)};
}

void nmt_context_clear(struct nmt_context *context)
{
    g_ptr_array_unref(context->warnings);
    nmt_memo_free(context->memo);
    g_free(context->host);
    g_free(context->kernel);
    nmt_rulebook_free(context->rulebook);
}

double nmt_context_elapsed(const struct nmt_context *context, uint64_t time)
{
    return nmt_clock_seconds(nmt_excess(time, context->started));
}

void nmt_context_warn(struct nmt_context *context, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_ptr_array_find_with_equal_func(context->warnings, text, g_str_equal, NULL))
        return;
    if (context->options.warn)
        context->options.warn(0, text);
    g_ptr_array_add(context->warnings, g_steal_pointer(&text));
}
