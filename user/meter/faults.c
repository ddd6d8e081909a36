/* Level pages: whose site a page belongs to, once a fault or a call has brought it in. */
#include "base/spans.h"
#include "core/runtimes.h"
#include "sampling.h"

#define MAX_STACK_GROWTH (64 * NMT_MIB)

struct touch {
    struct nmt_process *process;
    const struct nmt_thread *thread;
    uint32_t stack;
};

static bool keeps_its_pages(const struct nmt_process *process, const struct nmt_region *region)
{
    return !nmt_mapping_is_private_anonymous(region->kind) ||
           nmt_runtimes_own_site(process, region->site);
}

/* Heap goes to whoever touched it. Code, files, stacks and a runtime's spaces stay in their rows.
 */
static uint32_t site_at(const struct touch *touch, uint64_t address)
{
    struct nmt_account *account = touch->process->account;
    struct nmt_resolver *resolver = touch->process->resolver;
    const struct nmt_region *holder = nmt_regions_from(account->regions, address);
    struct nmt_placement placement =
        nmt_classify((struct nmt_matches){0}, nmt_resolver_verdict(resolver, touch->stack),
                     touch->thread->matches);
    uint16_t of_runtime = nmt_shares_category_at(touch->process->shares, address);

    if (of_runtime && placement.origin != NMT_ORIGIN_RULE) {
        placement = (struct nmt_placement){of_runtime, NMT_ORIGIN_RUNTIME};
    } else if (holder && keeps_its_pages(touch->process, holder) &&
               (holder->start <= address || (holder->kind == NMT_MAPPING_STACK &&
                                             holder->start - address < MAX_STACK_GROWTH))) {
        struct nmt_site_key key = nmt_account_site(account, holder->site)->key;

        placement = (struct nmt_placement){key.category, key.origin};
    }
    return nmt_account_site_id(
        account, (struct nmt_site_key){nmt_resolver_whole_function(resolver, touch->stack),
                                       placement.category, NMT_SITE_FAULT, placement.origin});
}

static bool predates_sampling(const struct nmt_process *process, uint64_t page)
{
    return process->resident_before && nmt_ranges_find(process->resident_before, page) &&
           !nmt_ranges_find(process->given_back, page);
}

/*
 * Adds the samples that faults on [start, end), within one 2 MiB area, would have sent. A page
 * that was in already has its sample, and keeps its first toucher.
 */
static void populate_stretch(const struct touch *touch, uint32_t site, uint64_t start, uint64_t end)
{
    struct nmt_account *account = touch->process->account;
    uint64_t stand_in = end;

    for (uint64_t page = start; page < end; page += NMT_PAGE_SIZE) {
        bool sampled = nmt_page_is_sampled(page);

        if ((!sampled && stand_in != end) || predates_sampling(touch->process, page))
            continue;
        stand_in = MIN(stand_in, page);
        if (sampled && !nmt_account_is_touched(account, page, page + NMT_PAGE_SIZE))
            nmt_account_touch(account, (struct nmt_page_sample){page, site, true, touch->stack});
    }
    if (stand_in != end && !nmt_account_is_touched(account, start, end))
        nmt_account_touch(account, (struct nmt_page_sample){stand_in, site, false, touch->stack});
}

static void populate(const struct touch *touch, const struct nmt_event *event)
{
    struct nmt_process *process = touch->process;
    const struct nmt_regions *regions = process->account->regions;
    uint64_t start = nmt_page_floor(event->address);
    uint64_t end = nmt_page_ceiling(event->address + event->size);
    uint64_t entered = event->entered ? event->entered : event->time;

    if (process->resident_before)
        nmt_spans_seal(process->given_back);
    for (const struct nmt_region *region = nmt_regions_from(regions, start);
         region && region->start < end; region = nmt_regions_from(regions, region->end)) {
        uint64_t next = MAX(start, region->start);
        uint64_t last = MIN(end, region->end);

        /* A mapping that this very call made is at the call's site already, and needs no estimate.
         */
        if (!region->prot || (region->born >= entered && region->kind != NMT_MAPPING_ALLOCATOR))
            continue;
        uint32_t site = site_at(touch, next);
        while (next < last) {
            uint64_t stretch_end = MIN(last, (next | (NMT_HUGE_PAGE_SIZE - 1)) + 1);

            populate_stretch(touch, site, next, stretch_end);
            next = stretch_end;
        }
    }
}

/* A FAULT event is one page, or with a size the whole range that a call populated. */
static bool take_event(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    if (event->type != NMT_EVENT_FAULT)
        return false;
    struct touch touch = {process, nmt_process_thread(process, event->tid),
                          nmt_process_stack(process, event, size)};

    if (event->size) {
        populate(&touch, event);
        return true;
    }
    nmt_account_touch(process->account,
                      (struct nmt_page_sample){event->address, site_at(&touch, event->address),
                                               event->flags & NMT_FLAG_SAMPLED, touch.stack});
    NMT_RUNTIMES_CALL(process, note_touch, event, touch.stack);
    return true;
}

static void add_caveats(G_GNUC_UNUSED const struct nmt_process *process,
                        struct nmt_process_info *info)
{
    nmt_process_info_warn(info,
                          "level pages samples one page in %d and blames whoever touched it first; "
                          "each site states its error",
                          NMT_FAULT_SAMPLE_PERIOD);
}

const struct nmt_meter nmt_pages_meter = {.figures = NMT_FIGURE_HISTORY | NMT_FIGURE_SITES |
                                                     NMT_FIGURE_TOUCHES,
                                          .take_event = take_event,
                                          .add_caveats = add_caveats};
