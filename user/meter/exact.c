/* Levels detail and summary: every allocator call is an event, and every live block is known. */
#include "core/runtimes.h"
#include "core/timing.h"
#include "heap/search.h"

extern const struct nmt_meter nmt_pages_meter;

static void allocate(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    const struct nmt_thread *thread = nmt_process_thread(process, event->tid);
    struct nmt_allocation allocation = {.address = event->address,
                                        .size = event->size,
                                        .old_address = event->old_address,
                                        .entered = event->entered,
                                        .returned = event->time,
                                        .thread = thread->row};

    if (event->flags & NMT_FLAG_MAYBE_COUNTED) {
        const struct nmt_block *block = nmt_blocks_find(process->account->blocks, event->address);

        if (block && block->born >= event->entered)
            return;
    }
    if (event->type == NMT_EVENT_ALLOC) {
        uint32_t stack = nmt_process_stack(process, event, size);
        struct nmt_placement placement =
            nmt_classify((struct nmt_matches){0}, nmt_resolver_verdict(process->resolver, stack),
                         thread->matches);

        allocation.site = nmt_account_site_id(
            process->account,
            (struct nmt_site_key){stack, placement.category, NMT_SITE_MALLOC, placement.origin});
        NMT_RUNTIMES_CALL(process, place_block, event, &allocation);
        nmt_timing_note_allocation(process, event, &allocation);
    }
    nmt_account_allocate(process->account, &allocation);
    NMT_RUNTIMES_CALL(process, block_counted, event, &allocation);
}

static bool take_event(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    switch (event->type) {
    case NMT_EVENT_FREE:
        nmt_account_release(process->account, event->address);
        return true;
    case NMT_EVENT_ALLOC:
    case NMT_EVENT_RELEASE:
        allocate(process, event, size);
        return true;
    case NMT_EVENT_BULK_FREE:
        process->inexact = true;
        nmt_process_warn(process, "%s", nmt_search_warning_for_call(event->detail));
        return true;
    default:
        return false;
    }
}

static void add_caveats(const struct nmt_process *process, struct nmt_process_info *info)
{
    if (!process->has_malloc && !process->unread_modules)
        nmt_process_info_warn(
            info, "no malloc was found to trace, as in a stripped static program, so its heap "
                  "shows only as mappings; --level pages names who touches it");
}

const struct nmt_meter nmt_detail_meter = {.figures = NMT_FIGURE_HISTORY | NMT_FIGURE_BLOCKS |
                                                      NMT_FIGURE_SITES,
                                           .fallback = &nmt_pages_meter,
                                           .take_event = take_event,
                                           .add_caveats = add_caveats};

/* Without sites, a stack is unwound only as far as its category needs. */
const struct nmt_meter nmt_summary_meter = {.figures = NMT_FIGURE_HISTORY | NMT_FIGURE_BLOCKS,
                                            .fallback = &nmt_pages_meter,
                                            .take_event = take_event,
                                            .add_caveats = add_caveats};
