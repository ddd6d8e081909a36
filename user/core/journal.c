#include "core/journal.h"

#define MIN_INTERVALS 8

struct limits {
    guint listed; /* of each kind, in one interval */
    guint entries;
    guint intervals;
    guint rows; /* of all intervals together; each has one for every category in use */
};

struct closing {
    struct nmt_usage usage;
    struct nmt_tally tally;
};

static struct limits limits_of(const struct nmt_journal *journal)
{
    return journal->context->is_system ? (struct limits){8, 64, 32, 8000}
                                       : (struct limits){250, 2000, 1000, 200000};
}

static GArray *new_entries(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct nmt_journal_entry));
}

struct nmt_journal *nmt_journal_new(const struct nmt_context *context,
                                    const struct nmt_classifier *classifier, uint64_t now)
{
    struct nmt_journal *journal = g_new(struct nmt_journal, 1);

    *journal = (struct nmt_journal){.context = context,
                                    .classifier = classifier,
                                    .timeline = nmt_timeline_new(),
                                    .entries = new_entries(),
                                    .opened = now,
                                    .closings = g_array_new(FALSE, TRUE, sizeof(struct closing))};
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++)
        journal->candidates[kind] = new_entries();
    return journal;
}

void nmt_journal_free(struct nmt_journal *journal)
{
    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++)
        g_array_unref(journal->candidates[kind]);
    nmt_timeline_clear(&journal->timeline);
    g_array_unref(journal->entries);
    g_array_unref(journal->closings);
    g_free(journal);
}

void nmt_journal_count_move(struct nmt_journal *journal, uint64_t old_size, uint64_t size)
{
    struct nmt_traffic *traffic = &journal->activity.bands[nmt_size_band_of(size)];

    traffic->moves++;
    traffic->moved_bytes += MIN(old_size, size);
}

static uint64_t weight_of(const struct nmt_journal_entry *entry)
{
    return entry->kind == NMT_TIMED_STALL ? entry->duration : entry->bytes;
}

static int heaviest_first(const void *a, const void *b)
{
    return NMT_COMPARE(weight_of(b), weight_of(a));
}

static int in_order_of_ending(const void *one, const void *other)
{
    const struct nmt_journal_entry *a = one;
    const struct nmt_journal_entry *b = other;

    return NMT_COMPARE(a->start + a->duration, b->start + b->duration);
}

static void keep_heaviest(struct nmt_journal *journal, unsigned kind)
{
    GArray *candidates = journal->candidates[kind];
    guint most = limits_of(journal).listed;

    if (candidates->len <= most)
        return;
    g_array_sort(candidates, heaviest_first);
    g_array_set_size(candidates, most);
    journal->least_weight[kind] =
        weight_of(&g_array_index(candidates, struct nmt_journal_entry, most - 1)) + 1;
}

void nmt_journal_add(struct nmt_journal *journal, const struct nmt_journal_entry *entry)
{
    journal->activity.counts[entry->kind]++;
    journal->activity.bytes[entry->kind] += entry->bytes;
    if (weight_of(entry) < journal->least_weight[entry->kind])
        return;
    g_array_append_vals(journal->candidates[entry->kind], entry, 1);
    if (journal->candidates[entry->kind]->len >= 2 * limits_of(journal).listed)
        keep_heaviest(journal, entry->kind);
}

static void list_candidates(struct nmt_journal *journal)
{
    g_autoptr(GArray) listed = new_entries();
    guint most = limits_of(journal).entries;

    for (unsigned kind = 0; kind < NMT_TIMED_KIND_COUNT; kind++) {
        keep_heaviest(journal, kind);
        g_array_append_vals(listed, journal->candidates[kind]->data,
                            journal->candidates[kind]->len);
        g_array_set_size(journal->candidates[kind], 0);
        journal->least_weight[kind] = 0;
    }
    g_array_sort(listed, in_order_of_ending);
    g_array_append_vals(journal->entries, listed->data, listed->len);
    journal->fresh_entries = listed->len;
    if (journal->entries->len > most)
        g_array_remove_range(journal->entries, 0, journal->entries->len - most);
}

void nmt_journal_take_ledger(struct nmt_journal *journal, const struct nmt_account *account,
                             const struct nmt_ledger *ledger)
{
    journal->touched = ledger->touched;
    g_array_set_size(journal->closings, account->categories->len);
    for (guint id = 0; id < account->categories->len; id++)
        g_array_index(journal->closings, struct closing, id) =
            (struct closing){g_array_index(ledger->categories, struct nmt_usage, id),
                             g_array_index(account->categories, struct nmt_tally, id)};
}

static struct nmt_usage with_recent_peaks(struct nmt_usage usage, const struct nmt_tally *tally)
{
    usage.malloc = tally->malloc;
    usage.malloc.peak_bytes = tally->recent_bytes;
    usage.malloc.peak_count = tally->recent_count;
    usage.mmap.peak_committed = MAX(usage.mmap.committed, tally->recent_committed);
    return usage;
}

static struct nmt_usage carried_forward(const struct closing *closing, const struct nmt_tally *now)
{
    const struct nmt_tally *then = &closing->tally;
    struct nmt_usage usage = closing->usage;

    usage.mmap.reserved =
        nmt_excess(usage.mmap.reserved + now->reserved + then->held, then->reserved + now->held);
    usage.mmap.committed =
        MIN(usage.mmap.reserved, nmt_excess(usage.mmap.committed + now->committed + then->held,
                                            then->committed + now->held));
    return usage;
}

struct nmt_ledger *nmt_journal_ledger(struct nmt_journal *journal,
                                      const struct nmt_account *account)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct nmt_usage));

    g_array_set_size(journal->closings, account->categories->len);
    for (guint id = 0; id < account->categories->len; id++) {
        struct nmt_usage row =
            carried_forward(&g_array_index(journal->closings, struct closing, id),
                            &g_array_index(account->categories, struct nmt_tally, id));

        g_array_append_val(rows, row);
    }
    struct nmt_ledger *ledger = nmt_ledger_of_categories(account, rows);
    ledger->touched = journal->touched;
    return ledger;
}

static void make_room(struct nmt_journal *journal)
{
    struct nmt_timeline *timeline = &journal->timeline;
    struct limits limits = limits_of(journal);

    if (timeline->intervals->len >= 2 * limits.intervals || timeline->rows->len >= limits.rows)
        nmt_timeline_thin(timeline, MAX(timeline->intervals->len / 2, MIN_INTERVALS));
}

void nmt_journal_close_interval(struct nmt_journal *journal, struct nmt_account *account,
                                uint64_t rss, uint64_t now)
{
    const struct nmt_context *context = journal->context;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct nmt_group_info));
    struct nmt_usage sum = {0};

    now = MAX(now, journal->opened);
    make_room(journal);
    g_array_set_size(journal->closings, account->categories->len);
    for (guint id = 1; id < account->categories->len; id++) {
        const struct nmt_tally *tally = &g_array_index(account->categories, struct nmt_tally, id);
        struct nmt_group_info row = {
            nmt_classifier_category_name(journal->classifier, id),
            with_recent_peaks(
                carried_forward(&g_array_index(journal->closings, struct closing, id), tally),
                tally)};

        nmt_usage_add(&sum, &row.usage, +1);
        if (row.usage.resident || row.usage.mmap.reserved || row.usage.malloc.allocations ||
            row.usage.mmap.peak_committed)
            g_array_append_val(rows, row);
    }
    if (rss)
        sum.resident = rss;
    nmt_timeline_add(
        &journal->timeline,
        &(struct nmt_interval_info){.start = nmt_excess(journal->opened, context->started),
                                    .end = nmt_excess(now, context->started),
                                    .total = with_recent_peaks(sum, &account->total),
                                    .activity = journal->activity,
                                    .row_count = rows->len},
        (const void *)rows->data);
    list_candidates(journal);
    journal->activity = (struct nmt_activity){0};
    journal->opened = now;
    nmt_account_restart_peaks(account);
}

void nmt_journal_skip(struct nmt_journal *journal, uint64_t now)
{
    journal->opened = MAX(journal->opened, now);
}
