#include "core/caveats.h"

#include <inttypes.h>

#include "core/heap_caveats.h"

static uint64_t untracked_allocations(const struct nmt_process *process)
{
    return g_array_index(process->account->categories, struct nmt_tally, NMT_CATEGORY_UNTRACKED)
        .malloc.allocations;
}

bool nmt_caveats_is_exact(const struct nmt_process *process)
{
    return !process->inexact && !process->context->inexact && !process->lost_events &&
           !untracked_allocations(process) &&
           !nmt_context_measures(process->context, NMT_FIGURE_TOUCHES | NMT_FIGURE_SAMPLES);
}

static void add_losses(const struct nmt_process *process, struct nmt_process_info *info)
{
    const struct nmt_trace_options *options = &process->context->options;
    uint64_t untracked = untracked_allocations(process);
    uint64_t merged = 0;
    uint64_t cut = 0;

    for (guint ref = 1; ref <= info->sites->len; ref++) {
        const struct nmt_site_info *site = nmt_process_site(info, ref);

        merged += site->end == NMT_END_SITE_LIMIT;
        if (site->end == NMT_END_NO_UNWIND_INFO || site->end == NMT_END_STACK_BYTES)
            cut += site->usage.malloc.allocations;
    }
    if (cut > info->total.malloc.allocations / 100)
        nmt_process_info_warn(info,
                              "the stacks of %" PRIu64
                              " allocations could not be unwound to their end; each site says why",
                              cut);
    if (info->lost_events)
        nmt_process_info_warn(
            info,
            "%" PRIu64
            " events were lost, so any figure may be too high or too low; try a larger --ring-size",
            info->lost_events);
    if (info->lost_stacks)
        nmt_process_info_warn(
            info,
            "%" PRIu64 " events lost their stack and are classified by their caller alone; the "
            "totals do not suffer",
            info->lost_stacks);
    if (untracked)
        nmt_process_info_warn(
            info,
            "%" PRIu64 " allocations came past the limit of %" PRIu64
            " live blocks (--max-blocks); malloc figures and peaks leave them out",
            untracked, options->max_blocks);
    if (merged)
        nmt_process_info_warn(info,
                              "call stacks past the limit of %" PRIu64
                              " (--max-sites) are merged into sites without "
                              "frames; totals and categories do not suffer",
                              options->max_sites);
    info->exact = nmt_caveats_is_exact(process);
}

void nmt_caveats_add(const struct nmt_process *process, struct nmt_process_info *info)
{
    const struct nmt_context *context = process->context;

    for (guint i = 0; i < process->warnings->len; i++)
        nmt_process_info_warn(info, "%s", (const char *)process->warnings->pdata[i]);
    for (guint i = 0; i < context->warnings->len; i++)
        nmt_process_info_warn(info, "%s", (const char *)context->warnings->pdata[i]);
    if (context->forgotten)
        nmt_process_info_warn(
            info,
            "%" PRIu64 " child processes are left out: the tables of 1000 that exited are kept",
            context->forgotten);
    add_losses(process, info);
    nmt_heap_caveats_add(process, info);
    if (!process->reading && !process->final_rss)
        nmt_process_info_warn(
            info, "it ended before its memory could be read, so resident figures are missing and "
                  "show as 0");
    if (context->meter->add_caveats)
        context->meter->add_caveats(process, info);
}
