#include "core/freeze_death.h"

#include "base/spans.h"

/* Reclaim can stall a process for a while before the kill. After longer, it was only idle. */
#define LONGEST_STALL (30 * NMT_SECOND)

struct inquest {
    const struct nmt_process *process;
    const struct nmt_account *account;
    const struct nmt_ledger *ledger;
    struct nmt_death_usage *sites; /* by id */
    uint64_t *claims;              /* by id: the most that each may be given in this round */
    uint64_t unread;               /* RSS that the last reading lacks, and no site has got yet */
    bool was_idle;
    bool is_unread_recent; /* the last reading is no older than the gains */
};

static struct nmt_ledger_site *row_of(const struct inquest *inquest, uint32_t id)
{
    return &g_array_index(inquest->ledger->sites, struct nmt_ledger_site, id);
}

static uint64_t recent_gain(const struct inquest *inquest, uint32_t id)
{
    struct nmt_marked then = nmt_account_recall(inquest->account, id);

    return inquest->was_idle ? 0
                             : nmt_excess(nmt_site_holding(nmt_account_site(inquest->account, id)),
                                          then.bytes[nmt_marks_recent(&inquest->account->marks)]);
}

/* Shares `bytes` by the claims, which it clears. Returns the rest. */
static uint64_t share_out(const struct inquest *inquest, uint64_t bytes)
{
    double claimed = 0;

    for (uint32_t id = 1; id < inquest->ledger->sites->len; id++)
        claimed += (double)inquest->claims[id];
    double share = claimed > (double)bytes ? (double)bytes / claimed : 1;
    for (uint32_t id = 1; id < inquest->ledger->sites->len; id++) {
        uint64_t given = MIN((uint64_t)(share * (double)inquest->claims[id]), bytes);

        inquest->sites[id].bytes += given;
        inquest->sites[id].gained += inquest->is_unread_recent ? given : 0;
        inquest->claims[id] = 0;
        bytes -= given;
    }
    return bytes;
}

/* Of its blocks and mappings, what it has not been found to have in RAM. */
static uint64_t room_of(const struct inquest *inquest, uint32_t id)
{
    const struct nmt_site *site = nmt_account_site(inquest->account, id);

    return site->key.kind == NMT_SITE_FAULT
               ? 0
               : nmt_excess(nmt_site_holding(site), inquest->sites[id].bytes);
}

static void share_by_calls(struct inquest *inquest, bool saw_all_calls)
{
    uint64_t unread = inquest->unread;

    for (uint32_t id = 1; id < inquest->ledger->sites->len; id++)
        inquest->claims[id] = MIN(room_of(inquest, id), recent_gain(inquest, id));
    inquest->unread = share_out(inquest, unread);
    /* The reading may be older than those gains. */
    for (uint32_t id = 1; id < inquest->ledger->sites->len; id++)
        inquest->claims[id] = recent_gain(inquest, id) ? room_of(inquest, id) : 0;
    inquest->unread = share_out(inquest, inquest->unread);
    /* Older blocks were being filled, unless the rest may be only the new blocks' headers. */
    if (!saw_all_calls || inquest->unread <= unread / 2)
        return;
    for (uint32_t id = 1; id < inquest->ledger->sites->len; id++)
        inquest->claims[id] = room_of(inquest, id);
    inquest->unread = share_out(inquest, inquest->unread);
}

static void share_by_faults(struct inquest *inquest)
{
    const struct nmt_reading *reading = inquest->process->reading;

    for (GTreeNode *node = g_tree_node_first(inquest->account->page_samples); node;
         node = g_tree_node_next(node)) {
        const struct nmt_page_sample *sample = g_tree_node_key(node);

        if (!reading || !nmt_ranges_find(reading->resident, sample->address)) {
            inquest->claims[sample->site] += NMT_HUGE_PAGE_SIZE;
            row_of(inquest, sample->site)->samples++;
        }
    }
    inquest->unread = share_out(inquest, inquest->unread);
}

static bool is_late_mapping(const struct inquest *inquest, const struct nmt_region *region)
{
    return region && region->kind == NMT_MAPPING_ANONYMOUS && region->prot &&
           region->born >= inquest->process->census->started;
}

/* Makes those the gains of their sites. Returns what they hold. */
static uint64_t count_late_mappings(const struct inquest *inquest)
{
    const struct nmt_regions *regions = inquest->account->regions;
    uint64_t sum = 0;

    for (uint32_t id = 1; id < inquest->ledger->sites->len; id++)
        inquest->sites[id].gained = 0;
    for (const struct nmt_region *region = nmt_regions_from(regions, 0); region;
         region = nmt_regions_from(regions, region->end)) {
        struct nmt_death_usage *site = &inquest->sites[region->site];
        uint64_t bytes = MIN(region->end - region->start, site->bytes - site->gained);

        if (is_late_mapping(inquest, region)) {
            site->gained += bytes;
            sum += bytes;
        }
    }
    return sum;
}

static void claim_late_block(const struct nmt_block *block, void *data)
{
    const struct inquest *inquest = data;

    if (block->born >= inquest->process->census->listed)
        inquest->claims[block->site] += block->size;
}

static void claim_late_touch(const struct nmt_block *touch, void *data)
{
    const struct inquest *inquest = data;
    struct nmt_resolver *resolver = inquest->process->resolver;
    uint32_t stack = nmt_account_site(inquest->account, touch->site)->key.stack;

    if (touch->born < inquest->process->census->started ||
        is_late_mapping(inquest, nmt_regions_at(inquest->account->regions, touch->address)))
        return;
    /* A pending return probe hides the allocator's caller. */
    if (nmt_stacks_get(resolver->stacks, stack)->end == NMT_END_NO_UNWIND_INFO &&
        nmt_resolver_verdict(resolver, stack).in_allocator)
        return;
    inquest->claims[touch->site] += inquest->unread;
    row_of(inquest, touch->site)->samples++;
}

/* Causes come from the last census, so the samples must account for all that came after that. */
static void share_since_census(struct inquest *inquest)
{
    const struct nmt_process *process = inquest->process;

    inquest->unread =
        nmt_excess(process->final_rss, process->census->present + count_late_mappings(inquest));
    inquest->is_unread_recent = true;
    /* Between bursts frees go unseen, and only a fault shows that a block took new room. */
    if (!process->samples->tally.gaps) {
        nmt_blocks_each(process->samples->blocks, claim_late_block, inquest);
        inquest->unread = share_out(inquest, inquest->unread);
    }
    nmt_blocks_each(process->samples->touches, claim_late_touch, inquest);
    inquest->unread = share_out(inquest, inquest->unread);
}

static void take_gains(const struct inquest *inquest)
{
    for (uint32_t id = 1; id < inquest->ledger->sites->len; id++) {
        const struct nmt_site *site = nmt_account_site(inquest->account, id);
        struct nmt_death_usage *usage = &inquest->sites[id];
        double gain = (double)recent_gain(inquest, id);

        /* A sample can stand for a huge page. */
        if (site->key.kind == NMT_SITE_FAULT)
            gain *= (double)usage->bytes / (double)MAX(nmt_site_holding(site), 1);
        usage->gained = MAX(usage->gained, MIN((uint64_t)gain, usage->bytes));
    }
}

/* The last census that is at least a second older than `time`, or else the first. */
static uint64_t census_before(const GArray *moments, uint64_t time)
{
    guint index = moments->len - 1;

    while (index &&
           g_array_index(moments, struct nmt_census_moment, index).time + NMT_SECOND > time)
        index--;
    return g_array_index(moments, struct nmt_census_moment, index).time;
}

static void date_death(const struct inquest *inquest, struct nmt_death_info *death)
{
    const struct nmt_process *process = inquest->process;
    const struct nmt_marks *marks = &inquest->account->marks;
    uint64_t since = inquest->was_idle ? marks->next_turn : marks->times[nmt_marks_recent(marks)];

    death->time = nmt_excess(process->exited_at, process->context->started);
    death->since = nmt_excess(MAX(since, process->began), process->context->started);
    if (process->census && process->census->info.moments->len)
        death->since = census_before(process->census->info.moments, death->time);
}

void nmt_freeze_death(const struct nmt_process *process, struct nmt_ledger *ledger,
                      struct nmt_process_info *info)
{
    if (!process->oom_killed || !ledger->sites->len)
        return;
    g_autofree struct nmt_death_usage *sites = g_new0(struct nmt_death_usage, ledger->sites->len);
    g_autofree uint64_t *claims = g_new0(uint64_t, ledger->sites->len);
    struct inquest inquest = {
        process,
        process->account,
        ledger,
        sites,
        claims,
        g_array_index(ledger->categories, struct nmt_usage, NMT_CATEGORY_SINCE_READING).resident,
        process->exited_at > process->account->marks.next_turn + LONGEST_STALL,
        false};

    date_death(&inquest, &info->death);
    inquest.is_unread_recent = (process->reading ? process->reading->started : process->began) >=
                               process->context->started + info->death.since;
    for (uint32_t id = 1; id < ledger->sites->len; id++)
        if (nmt_site_holding(nmt_account_site(process->account, id)))
            sites[id].bytes = row_of(&inquest, id)->usage.resident;
    if (nmt_context_measures(process->context, NMT_FIGURE_TOUCHES))
        share_by_faults(&inquest);
    share_by_calls(&inquest, nmt_context_measures(process->context, NMT_FIGURE_BLOCKS));
    take_gains(&inquest);
    if (process->samples && process->census && process->census->present)
        share_since_census(&inquest);
    for (uint32_t id = 1; id < ledger->sites->len; id++)
        nmt_ledger_credit(ledger, process->account, id, &(struct nmt_usage){.at_death = sites[id]});
    info->death.is_known = true;
    info->death.unplaced = inquest.unread;
}
