#include "diagnose/findings.h"

#include "sample.h"

#define MB(count) ((count)*NMT_MIB)

static const char *findings_of(const struct nmt_snapshot *snapshot)
{
    g_auto(GStrv) findings = nmt_findings(snapshot, sample_process(snapshot), NMT_KIB);

    return freed_later(g_strjoinv("\n", findings));
}

static void add_row(struct nmt_process_info *process, enum nmt_category category, uint64_t resident)
{
    struct nmt_category_info row = {.name = nmt_category_names[category],
                                    .usage.resident = resident};

    g_array_append_val(process->categories, row);
    process->total.resident += resident;
}

static void padding_is_never_called_retention(void)
{
    static const struct {
        const char *allocator;
        uint64_t size, live, freed, held;
        bool heap_was_read, is_retention, is_padding;
    } cases[] = {{"glibc", 16, 5000000, 0, 80000000, false, false, true},
                 {"glibc", 16, 5000000, 90000000, 80000000, true, false, true},
                 /* After churn, the row could be either. */
                 {"glibc", 16, 5000000, 90000000, 80000000, false, false, false},
                 {"jemalloc", 4097, 100000, 900000, MB(100), false, false, false},
                 /* Blocks aligned to pages have more padding than any size class gives. */
                 {"jemalloc", 16, 10000, 0, MB(40), false, false, false},
                 {"glibc", 1000, 10000, 90000, MB(90), false, true, false},
                 {"jemalloc", 1000, 10000, 90000, MB(90), false, true, false}};

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
        struct nmt_process_info *process = sample_process(sample);
        uint64_t calls = row->live + row->freed;

        g_array_index(process->allocators, const char *, 0) = row->allocator;
        struct nmt_heap_info *heap = &g_array_index(process->heaps, struct nmt_heap_info, 0);
        heap->state = row->heap_was_read ? NMT_HEAP_READ : NMT_HEAP_UNKNOWN;
        heap->free_resident = 0;
        process->total = (struct nmt_usage){.resident = row->size * row->live,
                                            .malloc = {.bytes = row->size * row->live,
                                                       .count = row->live,
                                                       .allocations = calls,
                                                       .allocated_bytes = row->size * calls}};
        add_row(process, NMT_CATEGORY_ALLOCATOR, row->held);
        unit_check_text(findings_of(sample), "Retention", row->is_retention, __FILE__, __LINE__);
        unit_check_text(findings_of(sample), "Padding", row->is_padding, __FILE__, __LINE__);
    }
}

static void at_level_pages_an_untouched_mapping_is_not_a_leak(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    struct nmt_site_info *stacks = sample_site(sample, SAMPLE_THREAD);

    stacks->trend = NMT_TREND_GROWING;
    stacks->growth = MB(1);
    stacks->usage.resident = 0;
    assert_contains(findings_of(sample), "(Thread) holds 8192KB committed and gains 1.0 MiB");
    sample_set_level(sample, NMT_LEVEL_PAGES);
    assert_lacks(findings_of(sample), "(Thread)");
}

static void no_finding_rests_on_a_reading_that_rss_has_left_behind(void)
{
    static const struct {
        uint64_t gained, rss;
        bool is_stale;
    } cases[] = {{0, MB(100), false},       {MB(2), MB(102), false}, {MB(3), MB(103), true},
                 {MB(900), MB(1000), true}, {0, MB(200), true},      {0, MB(99), false},
                 {0, MB(50), true}};

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
        struct nmt_process_info *process = sample_process(sample);

        process->exited = true;
        process->kernel.rss = row->rss;
        g_array_index(process->heaps, struct nmt_heap_info, 0).free_resident = MB(40);
        add_row(process, NMT_CATEGORY_BEFORE_ATTACH, MB(100) - process->total.resident);
        add_row(process, NMT_CATEGORY_SINCE_READING, row->gained);
        const char *findings = findings_of(sample);
        unit_check_text(findings, "Retention", !row->is_stale, __FILE__, __LINE__);
        unit_check_text(findings, "Before Attach", !row->is_stale, __FILE__, __LINE__);
        unit_check_text(findings, ": main (SQLite), with 5140KB in 4936 live blocks", row->is_stale,
                        __FILE__, __LINE__);
        assert_contains(findings, "Growing: cache_put");
        sample_set_level(sample, NMT_LEVEL_PAGES);
        unit_check_text(findings_of(sample), "Growing", !row->is_stale, __FILE__, __LINE__);
    }
}

int main(void)
{
    return RUN_TESTS(padding_is_never_called_retention,
                     at_level_pages_an_untouched_mapping_is_not_a_leak,
                     no_finding_rests_on_a_reading_that_rss_has_left_behind);
}
