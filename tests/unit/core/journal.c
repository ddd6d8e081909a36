#include "core/journal.h"

#include "unit.h"

static void the_largest_events_are_listed_and_all_are_counted(void)
{
    struct nmt_context context;

    nmt_context_init(&context, &NMT_DEFAULT_TRACE_OPTIONS, 0);
    context.is_system = true;
    struct nmt_classifier *classifier = nmt_classifier_new(context.rulebook);
    struct nmt_journal *journal = nmt_journal_new(&context, classifier, 0);
    struct nmt_account *account = nmt_account_new(0, 1);
    uint64_t all_counted = 0;
    uint64_t now = 0;

    FOR_ROUNDS (200) {
        uint64_t count = random_below(40);
        uint64_t offset = random_below(40);

        /* Each size from 1 to count comes once. */
        for (uint64_t i = 0; i < count; i++)
            nmt_journal_add(journal,
                            &(struct nmt_journal_entry){.kind = NMT_TIMED_COMMIT,
                                                        .start = now++,
                                                        .bytes = 1 + (i * 41 + offset) % count});
        nmt_journal_close_interval(journal, account, 0, ++now);
        assert_int_equal(journal->fresh_entries, MIN(count, 8));
        for (guint i = journal->entries->len - journal->fresh_entries; i < journal->entries->len;
             i++)
            assert_true(g_array_index(journal->entries, struct nmt_journal_entry, i).bytes + 8 >
                        count);
        all_counted += count;
    }
    assert_true(journal->timeline.intervals->len <= 64 && journal->entries->len == 64);
    for (guint i = 0; i < journal->timeline.intervals->len; i++)
        all_counted -=
            nmt_timeline_interval(&journal->timeline, i)->activity.counts[NMT_TIMED_COMMIT];
    assert_int_equal(all_counted, 0);
    nmt_account_free(account);
    nmt_journal_free(journal);
    nmt_classifier_free(classifier);
    nmt_context_clear(&context);
}

static void a_process_with_many_categories_keeps_fewer_intervals(void)
{
    const unsigned categories = 500;
    struct nmt_context context;

    nmt_context_init(&context, &NMT_DEFAULT_TRACE_OPTIONS, 0);
    context.is_system = true;
    struct nmt_classifier *classifier = nmt_classifier_new(context.rulebook);
    struct nmt_journal *journal = nmt_journal_new(&context, classifier, 0);
    struct nmt_account *account = nmt_account_new(0, categories);

    for (uint64_t i = 1; i <= categories; i++) {
        struct nmt_site_key key = {
            .category = nmt_classifier_runtime_category(classifier, formatted("c%lu", i))};

        nmt_account_allocate(
            account, &(struct nmt_allocation){
                         .address = 16 * i, .size = 1, .site = nmt_account_site_id(account, key)});
    }
    for (uint64_t now = 1; now <= 100; now++) {
        nmt_journal_close_interval(journal, account, 0, now);
        assert_true(journal->timeline.rows->len <= 8000 + categories);
    }
    assert_int_equal(nmt_timeline_interval(&journal->timeline, 0)->start, 0);
    assert_int_equal(nmt_timeline_interval(&journal->timeline, 0)->row_count, categories);
    nmt_account_free(account);
    nmt_journal_free(journal);
    nmt_classifier_free(classifier);
    nmt_context_clear(&context);
}

int main(void)
{
    return RUN_TESTS(the_largest_events_are_listed_and_all_are_counted,
                     a_process_with_many_categories_keeps_fewer_intervals);
}
