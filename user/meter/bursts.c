/* Level sampled: allocator calls and page faults are samples, which censuses give their sizes. */
#include "core/runtimes.h"

static struct nmt_block sample_of(struct nmt_process *process, const struct nmt_event *event,
                                  size_t size, enum nmt_site_kind kind)
{
    struct nmt_site_key key = {nmt_process_stack(process, event, size), NMT_CATEGORY_HEAP, kind,
                               NMT_ORIGIN_BUILTIN};

    return (struct nmt_block){.address = event->address,
                              .size = kind == NMT_SITE_MALLOC ? MAX(event->size, 1) : 0,
                              .born = event->time,
                              .site = nmt_account_site_id(process->account, key)};
}

static bool take_event(struct nmt_process *process, const struct nmt_event *event, size_t size)
{
    struct nmt_samples *samples = process->samples;
    struct nmt_block sample;

    switch (event->type) {
    case NMT_EVENT_FREE:
        nmt_samples_release(samples, event->address, event->time);
        return true;
    case NMT_EVENT_RELEASE:
    case NMT_EVENT_ALLOC:
        if (event->old_address)
            nmt_samples_release(samples, event->old_address, event->time);
        if (event->type == NMT_EVENT_ALLOC && !(event->flags & NMT_FLAG_MAYBE_COUNTED)) {
            sample = sample_of(process, event, size, NMT_SITE_MALLOC);
            nmt_samples_add_block(samples, &sample);
        }
        return true;
    case NMT_EVENT_FAULT:
        if (event->address) {
            sample = sample_of(process, event, size, NMT_SITE_FAULT);
            nmt_samples_add_touch(samples, &sample);
            NMT_RUNTIMES_CALL(process, note_touch, event,
                              nmt_account_site(process->account, sample.site)->key.stack);
        }
        return true;
    default:
        return event->type == NMT_EVENT_BULK_FREE;
    }
}

static void add_caveats(const struct nmt_process *process, struct nmt_process_info *info)
{
    const struct nmt_census *census = process->census;

    if (*process->samples->tally.failure)
        nmt_process_info_warn(info, "a burst of probes could not begin: %s",
                              process->samples->tally.failure);
    if (census && !census->info.count && !process->shares)
        nmt_process_info_warn(info, "no heap could be read, so level sampled falls back on page "
                                    "faults, and blames whoever touched a page first");
}

const struct nmt_meter nmt_sampled_meter = {.figures = NMT_FIGURE_HISTORY | NMT_FIGURE_SITES |
                                                       NMT_FIGURE_SAMPLES | NMT_FIGURE_GROWTH,
                                            .take_event = take_event,
                                            .add_caveats = add_caveats};
