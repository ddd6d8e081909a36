#include "core/timing.h"

#include "base/spans.h"

static const char *const call_names[] = {
    [NMT_EVENT_MMAP] = "mmap",       [NMT_EVENT_MUNMAP] = "munmap",
    [NMT_EVENT_MREMAP] = "mremap",   [NMT_EVENT_MPROTECT] = "mprotect",
    [NMT_EVENT_MADVISE] = "madvise", [NMT_EVENT_BRK] = "brk"};

static struct nmt_journal_entry entry_for(const struct nmt_process *process,
                                          const struct nmt_event *event, uint32_t thread_row)
{
    struct nmt_journal_entry entry = {.start = event->entered,
                                      .duration = nmt_excess(event->time, event->entered),
                                      .address = event->address,
                                      .tid = event->tid};

    g_strlcpy(entry.thread,
              g_array_index(process->account->threads, struct nmt_thread_row, thread_row).name,
              sizeof(entry.thread));
    return entry;
}

static void add(struct nmt_process *process, struct nmt_journal_entry entry,
                enum nmt_timed_kind kind, uint64_t bytes)
{
    entry.kind = kind;
    entry.bytes = bytes;
    nmt_journal_add(process->journal, &entry);
}

static bool stalled(const struct nmt_process *process, const struct nmt_event *event)
{
    return event->time > event->entered + process->context->options.stall_threshold;
}

void nmt_timing_note_allocation(struct nmt_process *process, const struct nmt_event *event,
                                const struct nmt_allocation *allocation)
{
    nmt_journal_count_allocation(process->journal, event->size);
    if (event->old_address && event->old_address != event->address) {
        const struct nmt_block *old = nmt_blocks_find(process->account->blocks, event->old_address);

        nmt_journal_count_move(process->journal, old && old->born <= event->entered ? old->size : 0,
                               event->size);
    }
    if (stalled(process, event)) {
        struct nmt_site_key key = nmt_account_site(process->account, allocation->site)->key;
        struct nmt_journal_entry entry = entry_for(process, event, allocation->thread);

        entry.call = event->old_address ? "realloc" : "malloc";
        entry.stack = key.stack;
        entry.category = key.category;
        add(process, entry, NMT_TIMED_STALL, event->size);
    }
}

static struct nmt_span range_of(const struct nmt_event *event)
{
    return event->type == NMT_EVENT_BRK
               ? (struct nmt_span){.start = MIN(event->address, event->old_address),
                                   .end = MAX(event->address, event->old_address)}
               : (struct nmt_span){.start = event->address, .end = event->address + event->size};
}

static uint16_t category_in(const struct nmt_account *account, struct nmt_span range)
{
    const struct nmt_region *region =
        nmt_regions_from(account->regions, nmt_page_ceiling(range.start));

    return region && region->start < range.end
               ? nmt_account_site(account, region->site)->key.category
               : NMT_CATEGORY_NONE;
}

struct nmt_timing_before nmt_timing_before_mapping(const struct nmt_process *process,
                                                   const struct nmt_event *event)
{
    return (struct nmt_timing_before){process->account->total.committed,
                                      category_in(process->account, range_of(event))};
}

void nmt_timing_note_mapping(struct nmt_process *process, const struct nmt_event *event,
                             const struct nmt_thread *thread, uint32_t stack,
                             struct nmt_timing_before before)
{
    struct nmt_journal_entry entry = entry_for(process, event, thread->row);
    struct nmt_span range = range_of(event);
    uint64_t committed = process->account->total.committed;
    uint16_t category = category_in(process->account, range);
    bool in_allocation = event->flags & NMT_FLAG_IN_ALLOCATOR;
    /* Other threads may lower RSS during the call, but the call itself only within its range. */
    uint64_t released = MIN(event->released_pages * NMT_PAGE_SIZE,
                            nmt_page_ceiling(event->type == NMT_EVENT_MREMAP
                                                 ? nmt_excess(event->old_size, event->size)
                                                 : range.end - range.start));

    entry.call = call_names[event->type];
    entry.address = range.start;
    entry.stack = stack;
    entry.category = category          ? category
                     : before.category ? before.category
                                       : NMT_CATEGORY_UNEXPLAINED;
    if (stalled(process, event))
        add(process, entry, NMT_TIMED_STALL, range.end - range.start);
    if (committed > before.committed)
        add(process, entry, NMT_TIMED_COMMIT, committed - before.committed);
    else if (committed < before.committed)
        add(process, entry, NMT_TIMED_UNCOMMIT, before.committed - committed);
    if (released && (event->type == NMT_EVENT_MADVISE || in_allocation ||
                     nmt_resolver_verdict(process->resolver, stack).in_allocator))
        add(process, entry, NMT_TIMED_RELEASE, released);
    /* The realloc around it counts as the move. */
    if (event->type == NMT_EVENT_MREMAP && event->address != event->old_address && !in_allocation)
        nmt_journal_count_move(process->journal, event->old_size, event->size);
}
