#include "account/account.h"

#include "base/arithmetic.h"

#define SAMPLE_BYTES (NMT_FAULT_SAMPLE_PERIOD * NMT_PAGE_SIZE)
#define TALLIES_PER_SITE 3

static struct nmt_tally *category_tally(const struct nmt_account *account, uint16_t category)
{
    return &g_array_index(account->categories, struct nmt_tally, category);
}

/* Whatever happens to a site happens to its category and to the total. */
static void tallies_of(struct nmt_account *account, uint32_t id,
                       struct nmt_tally *tallies[TALLIES_PER_SITE])
{
    struct nmt_site *site = nmt_account_site(account, id);

    tallies[0] = &site->tally;
    tallies[1] = category_tally(account, site->key.category);
    tallies[2] = &account->total;
}

uint64_t nmt_site_size(const struct nmt_site *site)
{
    return site->tally.malloc.bytes + nmt_excess(site->tally.committed, site->tally.held) +
           site->page_samples * SAMPLE_BYTES;
}

static uint64_t net_mapped(const struct nmt_site *site)
{
    return nmt_excess(site->own_mapped, site->tally.held);
}

uint64_t nmt_site_holding(const struct nmt_site *site)
{
    return site->tally.malloc.bytes + net_mapped(site) + site->page_samples * SAMPLE_BYTES;
}

struct nmt_marked nmt_account_recall(const struct nmt_account *account, uint32_t id)
{
    const struct nmt_site *site = nmt_account_site(account, id);
    struct nmt_marked now = {{[NMT_MARK_PEAK] = site->tally.malloc.bytes,
                              [NMT_MARK_MAPPED] = site->tally.malloc.bytes + net_mapped(site),
                              [NMT_MARK_EARLIER] = nmt_site_holding(site),
                              [NMT_MARK_LATER] = nmt_site_holding(site)},
                             site->tally.malloc.count};

    return nmt_marks_recall(&account->marks, &site->marks, now);
}

/* Call before anything that nmt_account_recall gives for the site changes. */
static void save_for_marks(struct nmt_account *account, uint32_t id)
{
    struct nmt_site *site = nmt_account_site(account, id);

    if (nmt_marks_are_due(&account->marks, account->now))
        nmt_marks_turn(&account->marks, account->now);
    if (nmt_marks_are_unsaved(&account->marks, &site->marks))
        site->marks =
            (struct nmt_site_marks){account->marks.serial, nmt_account_recall(account, id)};
}

static void mark_peak_with_mappings(struct nmt_account *account)
{
    uint64_t bytes = account->total.malloc.bytes + account->own_mapped;

    if (bytes >= account->peak_with_mappings) {
        account->peak_with_mappings = bytes;
        nmt_marks_set(&account->marks, NMT_MARK_MAPPED, account->now);
    }
}

/* Call once the total's peak has been taken. */
static void mark_peaks(struct nmt_account *account)
{
    if (account->total.malloc.bytes == account->total.malloc.peak_bytes)
        nmt_marks_set(&account->marks, NMT_MARK_PEAK, account->now);
    mark_peak_with_mappings(account);
}

/* Call before the site's `held` changes by `held`. Both changes wrap around for a loss. */
static void change_own_mapped(struct nmt_account *account, uint32_t id, uint64_t mapped,
                              uint64_t held)
{
    struct nmt_site *site = nmt_account_site(account, id);

    save_for_marks(account, id);
    account->own_mapped -= net_mapped(site);
    site->own_mapped += mapped;
    account->own_mapped += nmt_excess(site->own_mapped, site->tally.held + held);
}

static void lower_floor(struct nmt_account *account, uint32_t id)
{
    struct nmt_site *site = nmt_account_site(account, id);

    site->history.floor = MIN(site->history.floor, nmt_site_size(site));
}

static void observe_region(const struct nmt_region *region, int sign, void *data)
{
    struct nmt_account *account = data;
    struct nmt_tally *tallies[TALLIES_PER_SITE];
    uint64_t size = region->prot ? region->end - region->start : 0;

    if (region->kind == NMT_MAPPING_ANONYMOUS && size)
        change_own_mapped(account, region->site, sign > 0 ? size : -size, 0);
    tallies_of(account, region->site, tallies);
    for (int i = 0; i < TALLIES_PER_SITE; i++) {
        tallies[i]->reserved +=
            sign > 0 ? region->end - region->start : region->start - region->end;
        tallies[i]->committed += sign > 0 ? size : -size;
    }
    if (sign > 0)
        nmt_account_site(account, region->site)->ever += size;
    else
        g_array_append_val(account->shrunk, region->site);
}

static int compare_samples(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return NMT_COMPARE(((const struct nmt_page_sample *)a)->address,
                       ((const struct nmt_page_sample *)b)->address);
}

static GArray *new_table(guint element_size, guint length)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, element_size), length);
}

struct nmt_account *nmt_account_new(uint64_t now, uint64_t max_blocks)
{
    struct nmt_account *account = g_new0(struct nmt_account, 1);

    account->categories = new_table(sizeof(struct nmt_tally), NMT_CATEGORY_FIXED_COUNT);
    account->sites = new_table(sizeof(struct nmt_site), 1);
    account->first_site_of_stack = new_table(sizeof(uint32_t), 1);
    account->threads = new_table(sizeof(struct nmt_thread_row), 1);
    account->spare_threads = new_table(sizeof(uint32_t), 0);
    account->shrunk = new_table(sizeof(uint32_t), 0);
    account->diversions = new_table(sizeof(uint16_t), 0);
    account->blocks = nmt_blocks_new();
    account->regions = nmt_regions_new(observe_region, account);
    account->page_samples = g_tree_new_full(compare_samples, NULL, g_free, NULL);
    account->epochs = nmt_epochs_begin(now);
    account->marks = nmt_marks_begin(now);
    account->now = now;
    account->max_blocks = max_blocks;
    return account;
}

static void overwrite(GArray *table, const GArray *source)
{
    g_array_append_vals(g_array_set_size(table, 0), source->data, source->len);
}

static void keep_reassignment(void *address, void *part, void *data)
{
    struct nmt_account *account = data;

    if (!account->reassignments)
        account->reassignments = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_insert(account->reassignments, address,
                        g_memdup2(part, sizeof(struct nmt_reassignment)));
}

struct nmt_account *nmt_account_copy(const struct nmt_account *account)
{
    struct nmt_account *copy = nmt_account_new(0, account->max_blocks);

    /* Filling the tree counts its regions again, so the counters are copied afterwards. */
    g_array_set_size(copy->categories, account->categories->len);
    g_array_set_size(copy->sites, account->sites->len);
    for (const struct nmt_region *region = nmt_regions_from(account->regions, 0); region;
         region = nmt_regions_from(account->regions, region->end))
        nmt_regions_map(copy->regions, region);
    overwrite(copy->categories, account->categories);
    overwrite(copy->sites, account->sites);
    overwrite(copy->first_site_of_stack, account->first_site_of_stack);
    overwrite(copy->threads, account->threads);
    overwrite(copy->spare_threads, account->spare_threads);
    overwrite(copy->diversions, account->diversions);
    if (account->reassignments)
        g_hash_table_foreach(account->reassignments, keep_reassignment, copy);
    copy->total = account->total;
    copy->epochs = account->epochs;
    copy->marks = account->marks;
    copy->now = account->now;
    copy->own_mapped = account->own_mapped;
    copy->peak_with_mappings = account->peak_with_mappings;
    nmt_blocks_free(copy->blocks);
    copy->blocks = nmt_blocks_copy(account->blocks);
    for (GTreeNode *node = g_tree_node_first(account->page_samples); node;
         node = g_tree_node_next(node))
        g_tree_insert(copy->page_samples,
                      g_memdup2(g_tree_node_key(node), sizeof(struct nmt_page_sample)), NULL);
    return copy;
}

void nmt_account_free(struct nmt_account *account)
{
    if (!account)
        return;
    g_array_unref(account->categories);
    g_array_unref(account->sites);
    g_array_unref(account->first_site_of_stack);
    g_array_unref(account->threads);
    g_array_unref(account->spare_threads);
    nmt_blocks_free(account->blocks);
    nmt_regions_free(account->regions);
    g_array_unref(account->shrunk);
    g_array_unref(account->diversions);
    g_clear_pointer(&account->reassignments, g_hash_table_unref);
    g_tree_unref(account->page_samples);
    g_free(account);
}

void nmt_account_advance(struct nmt_account *account, uint64_t now)
{
    account->now = MAX(account->now, now);
    while (account->shrunk->len) {
        lower_floor(account, g_array_index(account->shrunk, uint32_t, account->shrunk->len - 1));
        g_array_set_size(account->shrunk, account->shrunk->len - 1);
    }
    while (nmt_epochs_due(&account->epochs, now)) {
        for (uint32_t id = 1; id < account->sites->len; id++) {
            struct nmt_site *site = nmt_account_site(account, id);

            nmt_history_close(&site->history, &account->epochs, nmt_site_size(site));
        }
        nmt_epochs_advance(&account->epochs);
    }
}

static void restart_peaks(struct nmt_tally *tally)
{
    tally->recent_bytes = tally->malloc.bytes;
    tally->recent_count = tally->malloc.count;
    tally->recent_committed = 0;
}

void nmt_account_restart_peaks(struct nmt_account *account)
{
    restart_peaks(&account->total);
    for (guint category = 0; category < account->categories->len; category++)
        restart_peaks(category_tally(account, category));
}

static void forget_mapping_peak(struct nmt_tally *tally)
{
    tally->peak_committed = tally->recent_committed = nmt_excess(tally->committed, tally->held);
}

void nmt_account_forget_mapping_peaks(struct nmt_account *account)
{
    for (guint category = 0; category < account->categories->len; category++)
        forget_mapping_peak(category_tally(account, category));
    for (uint32_t id = 1; id < account->sites->len; id++)
        forget_mapping_peak(&nmt_account_site(account, id)->tally);
}

uint32_t nmt_account_site_id(struct nmt_account *account, struct nmt_site_key key)
{
    if (key.category < account->diversions->len && key.origin == NMT_ORIGIN_BUILTIN &&
        g_array_index(account->diversions, uint16_t, key.category))
        key.category = g_array_index(account->diversions, uint16_t, key.category);
    if (key.stack >= account->first_site_of_stack->len)
        g_array_set_size(account->first_site_of_stack, key.stack + 1);
    uint32_t *first = &g_array_index(account->first_site_of_stack, uint32_t, key.stack);

    for (uint32_t id = *first; id; id = nmt_account_site(account, id)->next_of_stack) {
        const struct nmt_site_key *known = &nmt_account_site(account, id)->key;

        if (known->category == key.category && known->kind == key.kind)
            return id;
    }
    struct nmt_site site = {.key = key, .next_of_stack = *first};
    if (key.category >= account->categories->len)
        g_array_set_size(account->categories, key.category + 1U);
    *first = account->sites->len;
    g_array_append_val(account->sites, site);
    return *first;
}

void nmt_account_divert(struct nmt_account *account, uint16_t from, uint16_t to)
{
    g_array_set_size(account->categories, MAX(account->categories->len, MAX(from, to) + 1U));
    /* A user's rule may have taken the name first; then there is nowhere to move to. */
    for (uint32_t id = 1; id < account->sites->len; id++)
        if (nmt_account_site(account, id)->key.category == to)
            return;
    g_array_set_size(account->diversions, MAX(account->diversions->len, from + 1U));
    g_array_index(account->diversions, uint16_t, from) = to;
    *category_tally(account, to) = *category_tally(account, from);
    *category_tally(account, from) = (struct nmt_tally){0};
    for (uint32_t id = 1; id < account->sites->len; id++)
        if (nmt_account_site(account, id)->key.category == from)
            nmt_account_site(account, id)->key.category = to;
}

static struct nmt_thread_row *thread_row(const struct nmt_account *account, uint32_t row)
{
    return &g_array_index(account->threads, struct nmt_thread_row, row);
}

uint32_t nmt_account_add_thread(struct nmt_account *account, uint32_t tid, const char *name)
{
    uint32_t row = account->threads->len;

    if (account->spare_threads->len) {
        row = g_array_index(account->spare_threads, uint32_t, account->spare_threads->len - 1);
        g_array_set_size(account->spare_threads, account->spare_threads->len - 1);
    } else if (row >> NMT_BLOCK_THREAD_BITS) {
        return 0;
    } else {
        g_array_set_size(account->threads, row + 1);
    }
    *thread_row(account, row) = (struct nmt_thread_row){.tid = tid};
    g_strlcpy(thread_row(account, row)->name, name, NMT_COMM_SIZE);
    return row;
}

static void recycle_if_empty(struct nmt_account *account, uint32_t row)
{
    struct nmt_thread_row *thread = thread_row(account, row);

    if (row && thread->retired && !thread->malloc.count) {
        *thread = (struct nmt_thread_row){0};
        g_array_append_val(account->spare_threads, row);
    }
}

void nmt_account_retire_thread(struct nmt_account *account, uint32_t row)
{
    thread_row(account, row)->retired = true;
    recycle_if_empty(account, row);
}

static void settle(struct nmt_account *account, uint32_t site)
{
    struct nmt_tally *tallies[TALLIES_PER_SITE];

    if (!site)
        return;
    tallies_of(account, site, tallies);
    for (int i = 0; i < TALLIES_PER_SITE; i++) {
        uint64_t net = nmt_excess(tallies[i]->committed, tallies[i]->held);

        tallies[i]->peak_committed = MAX(tallies[i]->peak_committed, net);
        tallies[i]->recent_committed = MAX(tallies[i]->recent_committed, net);
    }
}

static void take_peak(struct nmt_malloc_usage *usage)
{
    if (usage->bytes >= usage->peak_bytes) {
        usage->peak_bytes = usage->bytes;
        usage->peak_count = usage->count;
    }
}

static void take_recent_peak(struct nmt_tally *tally)
{
    if (tally->malloc.bytes >= tally->recent_bytes) {
        tally->recent_bytes = tally->malloc.bytes;
        tally->recent_count = tally->malloc.count;
    }
}

static void count_in(struct nmt_malloc_usage *usage, uint64_t size)
{
    usage->bytes += size;
    usage->count++;
    take_peak(usage);
}

static void count_out(struct nmt_malloc_usage *usage, uint64_t size)
{
    usage->bytes -= size;
    usage->count--;
}

static void count_call(struct nmt_malloc_usage *usage, uint64_t size)
{
    usage->allocations++;
    usage->allocated_bytes += size;
}

static void change_held(struct nmt_account *account, uint32_t holder, uint64_t change)
{
    struct nmt_tally *tallies[TALLIES_PER_SITE];

    if (!holder)
        return;
    if (nmt_account_site(account, holder)->own_mapped)
        change_own_mapped(account, holder, 0, change);
    tallies_of(account, holder, tallies);
    for (int i = 0; i < TALLIES_PER_SITE; i++)
        tallies[i]->held += change;
}

/* `change` is what the destination gains, and wraps around for what it gives back. */
static void shift_bytes(struct nmt_account *account, uint32_t source, uint32_t destination,
                        uint64_t change)
{
    struct nmt_tally *from[TALLIES_PER_SITE];
    struct nmt_tally *to[TALLIES_PER_SITE];

    save_for_marks(account, source);
    save_for_marks(account, destination);
    tallies_of(account, source, from);
    tallies_of(account, destination, to);
    for (int i = 0; i < TALLIES_PER_SITE; i++) {
        from[i]->malloc.bytes -= change;
        to[i]->malloc.bytes += change;
        to[i]->reassigned += change;
    }
}

static void take_site_peaks(struct nmt_account *account, uint32_t site)
{
    struct nmt_tally *tallies[TALLIES_PER_SITE];

    tallies_of(account, site, tallies);
    for (int i = 0; i < TALLIES_PER_SITE; i++) {
        take_peak(&tallies[i]->malloc);
        take_recent_peak(tallies[i]);
    }
    mark_peaks(account);
}

static void end_reassignment(struct nmt_account *account, const struct nmt_block *block)
{
    const struct nmt_reassignment *part = nmt_account_reassignment(account, block->address);

    if (!part)
        return;
    shift_bytes(account, block->site, part->site, -part->bytes);
    lower_floor(account, part->site);
    g_hash_table_remove(account->reassignments, GSIZE_TO_POINTER(block->address));
}

void nmt_account_reassign(struct nmt_account *account, const struct nmt_block *block, uint32_t site,
                          uint64_t bytes)
{
    const struct nmt_reassignment *earlier = nmt_account_reassignment(account, block->address);
    struct nmt_reassignment part = {site, MIN(bytes, block->size)};

    if (earlier && earlier->site == part.site && earlier->bytes == part.bytes)
        return;
    end_reassignment(account, block);
    shift_bytes(account, block->site, site, part.bytes);
    keep_reassignment(GSIZE_TO_POINTER(block->address), &part, account);
    nmt_account_site(account, site)->ever += part.bytes;
    take_site_peaks(account, site);
    take_site_peaks(account, block->site);
    lower_floor(account, block->site);
}

void nmt_account_end_reassignments(struct nmt_account *account, GHashTable *kept)
{
    g_autoptr(GList) addresses =
        account->reassignments ? g_hash_table_get_keys(account->reassignments) : NULL;

    for (const GList *next = addresses; next; next = next->next) {
        const struct nmt_block *block =
            nmt_blocks_find(account->blocks, GPOINTER_TO_SIZE(next->data));

        if (!g_hash_table_contains(kept, next->data)) {
            end_reassignment(account, block);
            take_site_peaks(account, block->site);
        }
    }
}

static void uncount_block(struct nmt_account *account, const struct nmt_block *block)
{
    struct nmt_tally *tallies[TALLIES_PER_SITE];

    if (account->reassignments)
        end_reassignment(account, block);
    save_for_marks(account, block->site);
    tallies_of(account, block->site, tallies);
    for (int i = 0; i < TALLIES_PER_SITE; i++)
        count_out(&tallies[i]->malloc, block->size);
    count_out(&thread_row(account, block->thread)->malloc, block->size);
    recycle_if_empty(account, block->thread);
    change_held(account, block->holder, -(uint64_t)block->size);
}

/* Returns the block's site, whose floor the caller lowers once the whole call is counted. */
static uint32_t remove_block(struct nmt_account *account, struct nmt_block *block)
{
    uint32_t site = block->site;

    uncount_block(account, block);
    account->unsettled_holder = block->holder;
    nmt_blocks_remove(account->blocks, block);
    return site;
}

static void add_block(struct nmt_account *account, const struct nmt_allocation *allocation)
{
    const struct nmt_region *region = nmt_regions_at(account->regions, allocation->address);
    struct nmt_tally *tallies[TALLIES_PER_SITE];
    struct nmt_block block = {.address = allocation->address,
                              .size = allocation->size,
                              .thread = allocation->thread,
                              .born = allocation->returned,
                              .site = allocation->site,
                              .holder = region ? region->site : 0};

    count_call(&account->total.malloc, allocation->size);
    if (nmt_blocks_count(account->blocks) >= account->max_blocks ||
        block.size != allocation->size) {
        count_call(&category_tally(account, NMT_CATEGORY_UNTRACKED)->malloc, allocation->size);
        return;
    }
    nmt_blocks_add(account->blocks, &block);
    save_for_marks(account, block.site);
    tallies_of(account, block.site, tallies);
    for (int i = 0; i < TALLIES_PER_SITE; i++) {
        count_in(&tallies[i]->malloc, block.size);
        take_recent_peak(tallies[i]);
    }
    count_call(&tallies[0]->malloc, block.size);
    count_call(&tallies[1]->malloc, block.size);
    count_in(&thread_row(account, block.thread)->malloc, block.size);
    count_call(&thread_row(account, block.thread)->malloc, block.size);
    change_held(account, block.holder, block.size);
    mark_peaks(account);
    settle(account, block.holder);
    lower_floor(account, block.holder);
}

/*
 * A freed block leaves its bytes to the mapping that held it, but the allocator may unmap them
 * within the same call. So that mapping's peak is only taken when the next call shows itself.
 */
static void settle_last_free(struct nmt_account *account)
{
    settle(account, account->unsettled_holder);
    account->unsettled_holder = 0;
}

void nmt_account_map(struct nmt_account *account, const struct nmt_region *region)
{
    settle_last_free(account);
    nmt_regions_map(account->regions, region);
    if (region->kind != NMT_MAPPING_ALLOCATOR)
        settle(account, region->site);
    if (region->kind == NMT_MAPPING_ANONYMOUS)
        mark_peak_with_mappings(account);
}

void nmt_account_edit(struct nmt_account *account, uint64_t start, uint64_t end,
                      nmt_region_editor *edit, const void *data)
{
    settle_last_free(account);
    nmt_regions_edit(account->regions, start, end, edit, data);
    for (const struct nmt_region *region = nmt_regions_from(account->regions, start);
         region && region->start < end; region = nmt_regions_from(account->regions, region->end))
        if (region->kind != NMT_MAPPING_ALLOCATOR)
            settle(account, region->site);
    mark_peak_with_mappings(account);
}

void nmt_account_allocate(struct nmt_account *account, const struct nmt_allocation *allocation)
{
    settle_last_free(account);

    struct nmt_block *old =
        allocation->old_address ? nmt_blocks_find(account->blocks, allocation->old_address) : NULL;
    /* A younger block at the old address is another thread's, which got it during this call. */
    uint32_t old_site = old && old->born <= allocation->entered ? remove_block(account, old) : 0;

    if (allocation->address) {
        /* The reverse of that race: the call that released this address has yet to return. */
        struct nmt_block *displaced = nmt_blocks_find(account->blocks, allocation->address);

        if (displaced)
            lower_floor(account, remove_block(account, displaced));
        add_block(account, allocation);
    }
    lower_floor(account, old_site);
}

void nmt_account_release(struct nmt_account *account, uint64_t address)
{
    struct nmt_block *block = nmt_blocks_find(account->blocks, address);

    if (!block)
        return;
    settle_last_free(account);
    lower_floor(account, remove_block(account, block));
}

void nmt_account_touch(struct nmt_account *account, struct nmt_page_sample sample)
{
    struct nmt_site *site = nmt_account_site(account, sample.site);

    sample.address = nmt_page_floor(sample.address);
    nmt_account_untouch(account, sample.address, sample.address + NMT_PAGE_SIZE, 0);
    g_tree_insert(account->page_samples, g_memdup2(&sample, sizeof(sample)), NULL);
    save_for_marks(account, sample.site);
    site->page_samples++;
    site->ever += SAMPLE_BYTES;
}

bool nmt_account_is_touched(const struct nmt_account *account, uint64_t start, uint64_t end)
{
    GTreeNode *node =
        g_tree_lower_bound(account->page_samples, &(struct nmt_page_sample){.address = start});

    return node && ((const struct nmt_page_sample *)g_tree_node_key(node))->address < end;
}

void nmt_account_untouch(struct nmt_account *account, uint64_t start, uint64_t end,
                         uint64_t destination)
{
    struct nmt_page_sample key = {.address = start};
    GTreeNode *node;

    while ((node = g_tree_lower_bound(account->page_samples, &key))) {
        struct nmt_page_sample *sample = g_tree_node_key(node);

        if (sample->address >= end)
            break;
        g_tree_steal(account->page_samples, sample);
        if (destination) {
            sample->address += destination - start;
            nmt_account_untouch(account, sample->address, sample->address + NMT_PAGE_SIZE, 0);
            g_tree_insert(account->page_samples, sample, NULL);
        } else {
            save_for_marks(account, sample->site);
            nmt_account_site(account, sample->site)->page_samples--;
            lower_floor(account, sample->site);
            g_free(sample);
        }
    }
}
