#include "account/ledger.h"

#include "base/arithmetic.h"
#include "base/spans.h"

struct amount {
    uint64_t bytes;
    uint64_t resident;
};

struct closing {
    const struct nmt_account *account;
    const struct nmt_ledger_facts *facts;
    struct nmt_ledger *ledger;
    GArray *free_resident;
    GArray *arena_resident; /* only where there are shares */
    GHashTable *touched_by; /* bytes, by site and stack in one word */
    struct share_state *shares;
    GArray *touchable; /* the resident pages that fault sites may take */
};

struct share_state {
    GArray *resident; /* of a share with spans */
    struct amount unplaced;
};

static uint64_t measure(const GArray *spans, uint64_t start, uint64_t end)
{
    return spans ? nmt_spans_measure(spans, start, end) : 0;
}

static GArray *intersect(const GArray *one, const GArray *other)
{
    return one && other ? nmt_spans_intersect(one, other) : nmt_spans_new();
}

static struct nmt_ledger_site *site_row(const struct closing *closing, uint32_t id)
{
    return &g_array_index(closing->ledger->sites, struct nmt_ledger_site, id);
}

static struct nmt_usage *category_row(const struct closing *closing, uint16_t category)
{
    return &g_array_index(closing->ledger->categories, struct nmt_usage, category);
}

static void list_regions(const struct closing *closing)
{
    const struct nmt_regions *regions = closing->account->regions;

    for (const struct nmt_region *region = nmt_regions_from(regions, 0); region;
         region = nmt_regions_from(regions, region->end)) {
        struct nmt_ledger_region row = {
            .region = *region,
            .category = nmt_account_site(closing->account, region->site)->key.category,
            .resident = measure(closing->facts->resident, region->start, region->end)};

        g_array_append_val(closing->ledger->regions, row);
    }
}

/* A block's header and padding are the allocator's cost, and not memory from before the attach. */
static void note_chunk(const struct closing *closing, struct nmt_ledger_region *row,
                       const struct nmt_block *block)
{
    struct nmt_span chunk = {.start = block->address, .end = block->address + block->size};

    if (closing->facts->chunk_of)
        chunk = closing->facts->chunk_of(closing->facts->heaps, block->address, block->size);
    uint64_t start = MAX(chunk.start, row->region.start);
    uint64_t end = MIN(chunk.end, row->region.end);

    /* A block younger than the reading of the heap lies in what that saw as free. */
    row->chunk_bytes += nmt_excess(end, start) - measure(closing->facts->arena_free, start, end);
    row->chunk_resident +=
        measure(closing->facts->resident, start, end) - measure(closing->free_resident, start, end);
}

/* Returns the block's resident bytes. */
static uint64_t take_from_holders(const struct closing *closing, const struct nmt_block *block)
{
    GArray *regions = closing->ledger->regions;
    uint64_t block_end = block->address + block->size;
    uint64_t resident = 0;

    for (guint i = nmt_ranges_search(regions, block->address); i < regions->len; i++) {
        struct nmt_ledger_region *row = &g_array_index(regions, struct nmt_ledger_region, i);
        uint64_t start = MAX(block->address, row->region.start);
        uint64_t end = MIN(block_end, row->region.end);

        if (start >= end)
            break;
        /* After lost frees, blocks can overlap; a page still counts only once. */
        uint64_t taken =
            MIN(measure(closing->facts->resident, start, end), row->resident - row->taken_resident);
        row->block_bytes += end - start;
        row->taken_resident += taken;
        resident += taken;
        if (row->category == NMT_CATEGORY_BEFORE_ATTACH && closing->facts->arenas)
            note_chunk(closing, row, block);
    }
    return resident;
}

static void place_block(const struct nmt_block *block, void *data)
{
    const struct closing *closing = data;
    struct nmt_ledger_site *site = site_row(closing, block->site);
    struct nmt_usage *sized =
        &closing->ledger->sizes[block->size > 1 ? g_bit_storage((uint64_t)block->size - 1) : 0];
    uint64_t resident = take_from_holders(closing, block);
    uint64_t age = nmt_excess(closing->facts->now, block->born);
    const struct nmt_reassignment *part =
        nmt_account_reassignment(closing->account, block->address);
    uint64_t reassigned = part ? MIN(resident, part->bytes) : 0;

    if (part)
        site_row(closing, part->site)->usage.resident += reassigned;
    site->usage.resident += resident - reassigned;
    site->oldest_age = MAX(site->oldest_age, age);
    site->age_sum += (double)age;
    sized->resident += resident;
    sized->malloc.bytes += block->size;
    sized->malloc.count++;
    g_array_index(closing->ledger->thread_resident, uint64_t, block->thread) += resident;
}

static void credit_stack(const struct closing *closing, const struct nmt_page_sample *sample,
                         uint64_t share)
{
    struct nmt_ledger_site *site = site_row(closing, sample->site);
    void *key = GSIZE_TO_POINTER((uint64_t)sample->site << 32 | sample->stack);
    uint64_t bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(closing->touched_by, key)) + share;

    g_hash_table_insert(closing->touched_by, key, GSIZE_TO_POINTER(bytes));
    if (bytes > site->main_bytes) {
        site->main_bytes = bytes;
        site->main_stack = sample->stack;
    }
}

/* Shares what a stretch has gained, which is measured, equally among its samples. */
static void share_growth(const struct closing *closing, const GPtrArray *samples, uint64_t growth)
{
    for (guint i = 0; i < samples->len; i++) {
        const struct nmt_page_sample *sample = samples->pdata[i];
        struct nmt_ledger_site *site = site_row(closing, sample->site);
        uint64_t share = growth / samples->len + (i < growth % samples->len);
        /* A larger share is a huge page, which its one fault did bring in whole. */
        double uncertain = (double)MIN(share, NMT_FAULT_SAMPLE_PERIOD * NMT_PAGE_SIZE);

        site->usage.resident += share;
        site->variance += uncertain * uncertain;
        site->samples++;
        credit_stack(closing, sample, share);
    }
}

/* Takes the samples of one region within one 2 MiB area; returns the node after them. */
static GTreeNode *place_stretch(const struct closing *closing, GTreeNode *node,
                                const GArray *still_resident)
{
    const struct nmt_page_sample *sample = g_tree_node_key(node);
    struct nmt_ledger_region *row = nmt_ranges_find(closing->ledger->regions, sample->address);
    if (!row)
        return g_tree_node_next(node);

    uint64_t area = sample->address & ~(NMT_HUGE_PAGE_SIZE - 1);
    uint64_t start = MAX(area, row->region.start);
    uint64_t end = MIN(area + NMT_HUGE_PAGE_SIZE, row->region.end);
    g_autoptr(GPtrArray) sampled = g_ptr_array_new();
    g_autoptr(GPtrArray) stand_ins = g_ptr_array_new();
    for (; node && (sample = g_tree_node_key(node))->address < end; node = g_tree_node_next(node))
        if (measure(closing->touchable, sample->address, sample->address + 1))
            g_ptr_array_add(sample->sampled ? sampled : stand_ins, (void *)sample);

    if (sampled->len || stand_ins->len) {
        uint64_t growth =
            MIN(measure(closing->touchable, start, end) - measure(still_resident, start, end),
                row->resident - row->taken_resident);

        share_growth(closing, sampled->len ? sampled : stand_ins, growth);
        closing->ledger->touched += growth;
        row->taken_resident += growth;
        row->chunk_resident += nmt_excess(growth, measure(closing->free_resident, start, end));
    }
    return node;
}

static void place_samples(struct closing *closing)
{
    const struct nmt_ledger_facts *facts = closing->facts;
    g_autoptr(GArray) spared = nmt_shares_side_spans(facts->shares);
    g_autoptr(GArray) touchable = closing->touchable =
        facts->resident && spared->len ? nmt_spans_subtract(facts->resident, spared)
        : facts->resident              ? g_array_ref((GArray *)facts->resident)
                                       : nmt_spans_new();
    g_autoptr(GArray) still_resident =
        intersect(closing->touchable, closing->facts->resident_before);

    for (GTreeNode *node = g_tree_node_first(closing->account->page_samples); node;)
        node = place_stretch(closing, node, still_resident);
}

static void add_mapped(struct nmt_usage *usage, const struct nmt_region *region, uint64_t bytes,
                       uint64_t resident)
{
    usage->mmap.reserved += bytes;
    usage->mmap.committed += region->prot ? bytes : 0;
    usage->resident += resident;
}

static struct amount take_amount(struct amount *from, struct amount most)
{
    struct amount taken = {MIN(from->bytes, most.bytes), MIN(from->resident, most.resident)};

    from->bytes -= taken.bytes;
    from->resident -= taken.resident;
    return taken;
}

static bool may_hold_unplaced(const struct nmt_ledger_region *row, const struct nmt_share *share)
{
    return row->region.prot &&
           (row->category == share->source || row->category == NMT_CATEGORY_BEFORE_ATTACH ||
            row->category == NMT_CATEGORY_HEAP || row->category == NMT_CATEGORY_UNEXPLAINED);
}

/* Takes what a runtime accounts for out of `rest`. */
static void place_shares(const struct closing *closing, struct nmt_ledger_region *row,
                         struct amount *rest)
{
    const GArray *shares = closing->facts->shares;
    const struct nmt_region *region = &row->region;
    uint64_t placed = 0;

    for (guint i = 0; i < shares->len; i++) {
        const struct nmt_share *share = &g_array_index(shares, struct nmt_share, i);
        struct share_state *state = &closing->shares[i];
        struct amount taken = {0};

        if (share->spans) {
            taken = take_amount(
                rest, (struct amount){measure(share->spans, region->start, region->end),
                                      measure(state->resident, region->start, region->end)});
            placed += taken.bytes;
        } else if (may_hold_unplaced(row, share)) {
            taken = take_amount(&state->unplaced, *rest);
            take_amount(rest, taken);
        }
        add_mapped(category_row(closing, share->category), region, taken.bytes, taken.resident);
    }
    if (2 * placed > region->end - region->start) {
        uint16_t main = nmt_shares_category_at(shares, (region->start + region->end) / 2);

        row->category = main ? main : row->category;
    }
}

/* In a heap from before the attach, only the chunks still in use are Before Attach. */
static void place_remainder(const struct closing *closing, struct nmt_ledger_region *row)
{
    const struct nmt_ledger_facts *facts = closing->facts;
    const struct nmt_region *region = &row->region;
    uint64_t size = region->end - region->start;
    uint64_t bytes = nmt_excess(size, row->block_bytes);
    uint64_t resident = row->resident - row->taken_resident;
    uint64_t in_arena = measure(facts->arenas, region->start, region->end);
    bool has_old_heap = in_arena && (row->category == NMT_CATEGORY_BEFORE_ATTACH ||
                                     row->category == NMT_CATEGORY_HEAP);
    /* The kernel joins a heap and a runtime's mapping beside it into one. */
    struct amount beside_heap = {UINT64_MAX, UINT64_MAX};

    if (has_old_heap) {
        uint64_t not_old =
            measure(facts->arena_free, region->start, region->end) + row->chunk_bytes;
        uint64_t not_old_resident =
            measure(closing->free_resident, region->start, region->end) + row->chunk_resident;
        uint64_t old = MIN(bytes, nmt_excess(size, not_old));
        uint64_t old_resident = MIN(resident, nmt_excess(row->resident, not_old_resident));

        add_mapped(category_row(closing, NMT_CATEGORY_ALLOCATOR), region, bytes - old,
                   resident - old_resident);
        bytes = old;
        resident = old_resident;
        beside_heap =
            (struct amount){size - in_arena, row->resident - measure(closing->arena_resident,
                                                                     region->start, region->end)};
    }
    if (facts->shares && nmt_mapping_is_private_anonymous(region->kind) &&
        region->kind != NMT_MAPPING_ALLOCATOR) {
        struct amount kept = {bytes, resident};
        struct amount offered = take_amount(&kept, beside_heap);

        place_shares(closing, row, &offered);
        bytes = kept.bytes + offered.bytes;
        resident = kept.resident + offered.resident;
    }
    if (has_old_heap && 2 * in_arena > size) {
        row->category = NMT_CATEGORY_ALLOCATOR;
        row->region.kind = NMT_MAPPING_ALLOCATOR;
    }
    add_mapped(&site_row(closing, region->site)->usage, region, bytes, resident);
}

static void add_usage(struct nmt_usage *sum, const struct nmt_usage *part)
{
    sum->resident += part->resident;
    sum->mmap.reserved += part->mmap.reserved;
    sum->mmap.committed += part->mmap.committed;
}

static void take_counters(struct nmt_usage *usage, const struct nmt_tally *tally)
{
    usage->malloc = tally->malloc;
    usage->mmap.peak_committed = MAX(tally->peak_committed, usage->mmap.committed);
}

static void sum_up_sites(const struct closing *closing)
{
    const struct nmt_account *account = closing->account;

    for (uint32_t id = 1; id < account->sites->len; id++) {
        const struct nmt_site *site = nmt_account_site(account, id);

        take_counters(&site_row(closing, id)->usage, &site->tally);
        add_usage(category_row(closing, site->key.category), &site_row(closing, id)->usage);
    }
    category_row(closing, NMT_CATEGORY_UNEXPLAINED)->resident += closing->facts->unplaced_resident;
}

static void sum_up_categories(const struct closing *closing)
{
    const struct nmt_account *account = closing->account;

    for (guint category = 0; category < account->categories->len; category++) {
        take_counters(category_row(closing, category),
                      &g_array_index(account->categories, struct nmt_tally, category));
        add_usage(&closing->ledger->total, category_row(closing, category));
    }
    take_counters(&closing->ledger->total, &account->total);

    /* These rows are found in /proc and not followed event by event, so they have no peak. */
    struct nmt_mmap_usage *before = &category_row(closing, NMT_CATEGORY_BEFORE_ATTACH)->mmap;
    struct nmt_mmap_usage *unexplained = &category_row(closing, NMT_CATEGORY_UNEXPLAINED)->mmap;
    struct nmt_mmap_usage *heap = &category_row(closing, NMT_CATEGORY_HEAP)->mmap;
    before->peak_committed = before->committed;
    heap->peak_committed = heap->committed;
    unexplained->peak_committed = unexplained->committed;
}

static void place_remainders(struct closing *closing)
{
    const struct nmt_ledger_facts *facts = closing->facts;
    guint count = facts->shares ? facts->shares->len : 0;
    g_autofree struct share_state *states = closing->shares = g_new(struct share_state, count);
    GArray *regions = closing->ledger->regions;

    for (guint i = 0; i < count; i++) {
        const struct nmt_share *share = &g_array_index(facts->shares, struct nmt_share, i);

        states[i] = (struct share_state){intersect(facts->resident, share->spans),
                                         {share->bytes, share->bytes}};
    }
    for (guint i = 0; i < regions->len; i++)
        place_remainder(closing, &g_array_index(regions, struct nmt_ledger_region, i));
    for (guint i = 0; i < count; i++)
        g_array_unref(states[i].resident);
}

static void drop_peak(const struct closing *closing, uint16_t category)
{
    if (category < closing->ledger->categories->len)
        category_row(closing, category)->mmap.peak_committed =
            category_row(closing, category)->mmap.committed;
}

/* Shares are read, and not followed event by event. The mappings' peak was of all of them. */
static void drop_peaks_of_shares(const struct closing *closing)
{
    const GArray *shares = closing->facts->shares;

    for (guint i = 0; shares && i < shares->len; i++) {
        drop_peak(closing, g_array_index(shares, struct nmt_share, i).category);
        drop_peak(closing, g_array_index(shares, struct nmt_share, i).source);
    }
}

static GArray *new_rows(guint element_size, guint length)
{
    return g_array_set_size(g_array_sized_new(FALSE, TRUE, element_size, length), length);
}

struct nmt_ledger *nmt_ledger_new(const struct nmt_account *account,
                                  const struct nmt_ledger_facts *facts)
{
    struct nmt_ledger *ledger = g_new0(struct nmt_ledger, 1);
    g_autoptr(GArray) free_resident = intersect(facts->resident, facts->arena_free);
    g_autoptr(GArray) arena_resident =
        intersect(facts->shares ? facts->resident : NULL, facts->arenas);
    g_autoptr(GHashTable) touched_by = g_hash_table_new(NULL, NULL);
    struct closing closing = {account,        facts,      ledger, free_resident,
                              arena_resident, touched_by, NULL,   NULL};

    ledger->categories = new_rows(sizeof(struct nmt_usage), account->categories->len);
    ledger->sites = new_rows(sizeof(struct nmt_ledger_site), account->sites->len);
    ledger->regions = new_rows(sizeof(struct nmt_ledger_region), 0);
    ledger->thread_resident = new_rows(sizeof(uint64_t), account->threads->len);
    list_regions(&closing);
    nmt_blocks_each(account->blocks, place_block, &closing);
    place_samples(&closing);
    place_remainders(&closing);
    sum_up_sites(&closing);
    sum_up_categories(&closing);
    drop_peaks_of_shares(&closing);
    return ledger;
}

struct nmt_ledger *nmt_ledger_of_categories(const struct nmt_account *account, GArray *categories)
{
    struct nmt_ledger *ledger = g_new0(struct nmt_ledger, 1);

    ledger->categories = g_array_ref(categories);
    ledger->sites = new_rows(sizeof(struct nmt_ledger_site), 0);
    ledger->regions = new_rows(sizeof(struct nmt_ledger_region), 0);
    ledger->thread_resident = new_rows(sizeof(uint64_t), 0);
    sum_up_categories(&(struct closing){.account = account, .ledger = ledger});
    return ledger;
}

void nmt_ledger_credit(struct nmt_ledger *ledger, const struct nmt_account *account, uint32_t site,
                       const struct nmt_usage *usage)
{
    struct closing closing = {.ledger = ledger};

    nmt_usage_add(&site_row(&closing, site)->usage, usage, +1);
    nmt_usage_add(category_row(&closing, nmt_account_site(account, site)->key.category), usage, +1);
    nmt_usage_add(&ledger->total, usage, +1);
}

void nmt_ledger_free(struct nmt_ledger *ledger)
{
    g_array_unref(ledger->categories);
    g_array_unref(ledger->sites);
    g_array_unref(ledger->regions);
    g_array_unref(ledger->thread_resident);
    g_free(ledger);
}
