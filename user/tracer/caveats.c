#include "tracer/caveats.h"

#include <inttypes.h>

#include "base/units.h"

#define NOTABLE_BYTES NMT_MIB

static uint64_t untracked_allocations(const struct nmt_process *process)
{
    return g_array_index(process->account->categories, struct nmt_tally, NMT_CATEGORY_UNTRACKED)
        .malloc.allocations;
}

bool nmt_caveats_is_exact(const struct nmt_process *process)
{
    return !process->inexact && !process->context->inexact && !process->lost_events &&
           !untracked_allocations(process) && process->context->options.level != NMT_LEVEL_PAGES;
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

static void add_heap_state(const struct nmt_process *process, struct nmt_process_info *info)
{
    static const char *const reasons[NMT_HEAP_STATE_COUNT] = {
        [NMT_HEAP_UNKNOWN] = "no glibc heap of a known layout was found",
        [NMT_HEAP_TORN] =
            "glibc's heap was torn in reading, is corrupt, or has too many free chunks",
        [NMT_HEAP_SWAPPED] = "part of glibc's heap is in swap, and reading it would bring it back"};
    uint64_t old = nmt_process_fixed_usage(info, NMT_CATEGORY_BEFORE_ATTACH)->resident;
    bool other_allocator = process->allocators->len > 1;

    if (info->heap.state == NMT_HEAP_CHANGING)
        nmt_process_info_warn(
            info, "glibc's heap changed while it was being read, so its split into in use and free "
                  "is approximate");
    else if (process->reading && process->predates_trace && info->heap.state != NMT_HEAP_READ &&
             ((old >= NOTABLE_BYTES && !other_allocator) || info->heap.state != NMT_HEAP_UNKNOWN))
        nmt_process_info_warn(info, "%s, so Before Attach is not split into in use and free",
                              reasons[info->heap.state]);
    else if (old >= NOTABLE_BYTES && other_allocator)
        nmt_process_info_warn(
            info, "only glibc's heap can be read, so Before Attach includes what other allocators "
                  "hold free");
}

void nmt_caveats_add(const struct nmt_process *process, struct nmt_process_info *info)
{
    const struct nmt_context *context = process->context;
    enum nmt_level level = context->options.level;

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
    add_heap_state(process, info);
    if (!process->reading && !process->final_rss)
        nmt_process_info_warn(
            info, "it ended before its memory could be read, so resident figures are missing and "
                  "show as 0");
    if (level == NMT_LEVEL_PAGES)
        nmt_process_info_warn(
            info,
            "level pages samples one page in %d and blames whoever touched it first; each site "
            "states its error",
            NMT_FAULT_SAMPLE_PERIOD);
    else if (level != NMT_LEVEL_INSPECT && !process->has_malloc && !process->unread_modules)
        nmt_process_info_warn(
            info, "no malloc was found to trace, as in a stripped static program, so its heap "
                  "shows only as mappings; "
                  "--level pages names who touches it");
}
