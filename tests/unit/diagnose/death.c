#include "base/clock.h"
#include "diagnose/check.h"
#include "diagnose/verdict.h"
#include "sample.h"

#define MB(count) ((count)*NMT_MIB)

static void hold(struct nmt_snapshot *snapshot, enum sample_row row, uint64_t bytes,
                 uint64_t gained)
{
    struct nmt_usage *usage = &sample_site(snapshot, row)->usage;

    usage->malloc.bytes = usage->malloc.peak_bytes = bytes;
    usage->at_death = (struct nmt_death_usage){bytes, gained};
    g_array_index(sample_process(snapshot)->categories, struct nmt_category_info, row).usage =
        *usage;
}

static struct nmt_snapshot *killed(void)
{
    struct nmt_snapshot *snapshot = sample_snapshot(NULL);
    struct nmt_process_info *process = sample_process(snapshot);

    process->exited = process->oom_killed = true;
    process->kernel.rss = MB(300);
    process->death = (struct nmt_death_info){true, 10 * NMT_SECOND, 9 * NMT_SECOND, 0};
    return snapshot;
}

static const char *verdict_of(const struct nmt_snapshot *snapshot)
{
    g_autoptr(GArray) causes = nmt_causes(snapshot, NULL);

    return freed_later(nmt_verdict(snapshot, causes));
}

static void the_verdict_has_who_held_most_and_who_had_just_gained(void)
{
    static const struct {
        uint64_t still, burst;
        const char *first, *second;
    } cases[] = {{40, 260, "held about 260.0 MiB", NULL},
                 {180, 120, "held about 120.0 MiB", "Held most: "},
                 {260, 40, "held about 260.0 MiB", "Had just gained most: "}};

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *snapshot = killed();

        hold(snapshot, SAMPLE_CACHE, MB(row->still), 0);
        hold(snapshot, SAMPLE_SQLITE, MB(row->burst), MB(row->burst));
        sample_site(snapshot, SAMPLE_CACHE)->frame_count = 0;
        const char *verdict = verdict_of(snapshot);
        assert_true(g_str_has_prefix(verdict, "OOM kill: "));
        assert_ptr_equal(strstr(verdict, row->first), strstr(verdict, "held about"));
        assert_contains(verdict, "of it came in the last 1.0 s");
        if (row->second)
            assert_contains(verdict, row->second);
        else
            assert_lacks(verdict, "most: ");
    }
}

/* As in a recording that ends with the tick of the kill. */
static void sites_from_before_the_kill_are_not_blamed_for_what_came_later(void)
{
    AUTO_SNAPSHOT *snapshot = killed();
    struct nmt_process_info *process = sample_process(snapshot);

    process->death = (struct nmt_death_info){0};
    assert_contains(verdict_of(snapshot), "MiB is unaccounted for");
    g_array_index(process->categories, struct nmt_category_info, SAMPLE_BURST).usage.malloc.bytes =
        MB(290);
    assert_contains(verdict_of(snapshot),
                    "OOM kill: Burst held about 290.0 MiB, with no call site");
}

static void a_run_that_was_killed_passes_no_check(void)
{
    AUTO_SNAPSHOT *snapshot = killed();
    struct nmt_limits limits = {.has_peak = true, .peak = UINT64_MAX};
    struct nmt_check check = nmt_check_run(&limits, NULL, snapshot);

    assert_int_equal(check.outcome, NMT_OUTCOME_UNKNOWN);
    assert_contains(g_array_index(check.answers, struct nmt_answer, 0).text, "OOM killer");
    nmt_check_clear(&check);
}

int main(void)
{
    return RUN_TESTS(the_verdict_has_who_held_most_and_who_had_just_gained,
                     sites_from_before_the_kill_are_not_blamed_for_what_came_later,
                     a_run_that_was_killed_passes_no_check);
}
