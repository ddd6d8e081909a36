#include "core/attribution.h"

#include "base/clock.h"
#include "census/places.h"
#include "core/survey.h"
#include "unit.h"

#define SPACING (16 * NMT_KIB)
#define CENSUS_TIME (100 * NMT_SECOND)

enum site {
    LEAK = 1,
    CHURN
};

enum group {
    LOST,
    HELD
};

static uint64_t address_of(uint32_t block)
{
    return NMT_GIB + (uint64_t)block * SPACING;
}

static struct nmt_census_group *group_of(const struct nmt_census *census, enum group group)
{
    return &g_array_index(census->info.groups, struct nmt_census_group, group);
}

/* All its blocks are lost, and `size_of` gives the size of each. */
static struct nmt_census *census_of(uint32_t count, uint64_t (*size_of)(uint32_t block))
{
    struct nmt_census *census = g_new(struct nmt_census, 1);

    *census = (struct nmt_census){.started = CENSUS_TIME,
                                  .heaps = g_array_new(FALSE, FALSE, 1),
                                  .warnings = g_ptr_array_new(),
                                  .strings = g_string_chunk_new(1),
                                  .blocks = nmt_block_list_new(count + 1),
                                  .groups = g_new0(uint32_t, count + 1),
                                  .resident = nmt_spans_new(),
                                  .outside = nmt_spans_new(),
                                  .unread = nmt_spans_new()};
    nmt_schema_init(&nmt_census_schema, &census->info);
    for (enum group group = LOST; group <= HELD; group++) {
        nmt_schema_append(&nmt_census_group_schema, census->info.groups);
        group_of(census, group)->type = "block of 1 to 64 KiB";
    }
    census->info.outside.type = "";
    group_of(census, LOST)->is_lost = true;
    group_of(census, LOST)->new_count = count;
    for (uint32_t block = 0; block < count; block++)
        nmt_block_list_add(census->blocks, address_of(block), size_of(block));
    nmt_block_list_seal(census->blocks);
    nmt_places_sum(census, true);
    return census;
}

static uint64_t one_size(G_GNUC_UNUSED uint32_t block)
{
    return 1024;
}

static struct nmt_samples *in_bursts(void)
{
    struct nmt_samples *samples = nmt_samples_new();

    samples->tally = (struct nmt_burst_tally){10, 10, .probed_time = NMT_SECOND / 10};
    return samples;
}

static void see(struct nmt_samples *samples, enum site site, uint32_t block, uint64_t size,
                uint64_t time)
{
    nmt_samples_add_block(
        samples, &(struct nmt_block){
                     .address = address_of(block), .size = size, .born = time, .site = site});
}

static void see_freed(struct nmt_samples *samples, enum site site, uint64_t life, uint64_t *time)
{
    see(samples, site, 1000000, 1024, *time);
    nmt_samples_release(samples, address_of(1000000), *time += life);
}

/* Frees both, and returns the percentage of the lost bytes that the site is given. */
static uint64_t share_of(enum site site, struct nmt_census *census, struct nmt_samples *samples)
{
    const struct nmt_census_group *lost = group_of(census, LOST);
    uint64_t bytes = 0;

    nmt_samples_check(samples, census);
    struct nmt_evidence evidence = nmt_evidence_of_samples(samples, CENSUS_TIME);
    nmt_attribute(census, &evidence);
    for (guint i = 0; i < lost->sites->len; i++)
        if (g_array_index(lost->sites, struct nmt_group_site, i).site_ref == site)
            bytes += g_array_index(lost->sites, struct nmt_group_site, i).estimate;
    uint64_t percent = (bytes * 100 + lost->resident / 2) / lost->resident;
    nmt_census_free(census);
    nmt_samples_free(samples);
    return percent;
}

static void survivors_outweigh_stale_names_however_many(void)
{
    FOR_ROUNDS (20) {
        struct nmt_samples *samples = in_bursts();
        uint32_t stale = (uint32_t)random_below(3000);
        uint64_t time = 1;

        for (uint32_t i = 0; i < 10 * stale; i++)
            see_freed(samples, CHURN, NMT_MILLISECOND, &time);
        for (uint32_t block = 0; block < stale + 14; block++)
            see(samples, block < stale ? CHURN : LEAK, block, 1024, time++);
        assert_int_equal(share_of(LEAK, census_of(10000, one_size), samples), 100);
    }
}

static void too_few_samples_speak_only_for_themselves(void)
{
    for (uint32_t count = 0; count <= 3; count++) {
        struct nmt_samples *samples = in_bursts();

        for (uint32_t block = 0; block < count; block++)
            see(samples, LEAK, block, 1024, 1);
        assert_int_equal(share_of(LEAK, census_of(100, one_size), samples),
                         count < 3 ? count : 100);
    }
}

static void samples_outlast_a_census_that_could_not_read_their_pages(void)
{
    struct nmt_samples *samples = in_bursts();
    struct nmt_census *torn = census_of(0, one_size);

    for (uint32_t block = 0; block < 5; block++)
        see(samples, LEAK, block, 1024, 1);
    nmt_spans_add(torn->unread, address_of(0), address_of(5));
    nmt_samples_check(samples, torn);
    nmt_census_free(torn);
    assert_int_equal(share_of(LEAK, census_of(100, one_size), samples), 100);
}

static void a_sample_of_another_size_is_of_a_block_that_has_gone(void)
{
    struct nmt_samples *samples = in_bursts();

    for (uint32_t block = 0; block < 50; block++)
        see(samples, CHURN, block, block % 2 ? 100 : 2000, 1);
    assert_int_equal(share_of(CHURN, census_of(100, one_size), samples), 0);
}

static void a_site_that_frees_at_once_is_blamed_for_what_lingers(void)
{
    struct nmt_samples *samples = in_bursts();
    uint64_t time = 1;

    for (uint32_t burst = 0; burst < 10; burst++, time += NMT_SECOND) {
        see(samples, LEAK, burst, 1024, time);
        for (uint32_t i = 0; i < 100; i++) {
            see_freed(samples, LEAK, 1000, &time);
            see_freed(samples, CHURN, 1000, &time);
        }
        /* The burst ends before this one's free. */
        see(samples, CHURN, 100 + burst, 1024, time);
    }
    assert_int_equal(share_of(LEAK, census_of(10000, one_size), samples), 100);
}

/* A quarter of the blocks are held by "table". Returns the percentage of them that it is given. */
static uint64_t share_of_divided_site(const char *other_holder, uint32_t freed)
{
    struct nmt_census *census = census_of(4000, one_size);
    struct nmt_samples *samples = in_bursts();
    struct nmt_census_group *first = group_of(census, LOST);
    uint64_t time = 1;

    first->holder = "table";
    first->is_lost = false;
    first->resident = first->new_count = 0;
    group_of(census, HELD)->holder = other_holder;
    for (uint32_t block = 0; block < 4000; block++)
        census->groups[block] = block % 4 ? HELD : LOST;
    g_clear_pointer(&census->class_bytes, g_free);
    nmt_places_sum(census, true);
    for (uint32_t i = 0; i < freed; i++)
        see_freed(samples, LEAK, NMT_MILLISECOND, &time);
    for (uint32_t block = 0; block < 200; block++)
        see(samples, LEAK, block, 1024, time++);
    return share_of(LEAK, census, samples);
}

static void a_site_whose_blocks_all_stay_under_one_root_is_believed_at_each_depth(void)
{
    assert_int_equal(share_of_divided_site("table → 16-byte block", 0), 100);
    assert_int_equal(share_of_divided_site("table → 16-byte block", 30), 0);
    assert_int_equal(share_of_divided_site("cache → 16-byte block", 0), 0);
}

static uint64_t spread_sizes(uint32_t block)
{
    return 32 + block % 500 * 8;
}

static uint64_t small_sizes_and_one_large(uint32_t block)
{
    return block % 500 < 490 ? 32 + block % 10 * 8 : 8192;
}

static void a_few_samples_cover_a_spread_of_sizes_but_no_size_apart(void)
{
    for (int is_spread = 0; is_spread < 2; is_spread++) {
        uint64_t (*size_of)(uint32_t) = is_spread ? spread_sizes : small_sizes_and_one_large;
        struct nmt_samples *samples = in_bursts();

        for (uint32_t block = 0; block < 5; block++)
            see(samples, LEAK, block, size_of(block), 1);
        assert_int_equal(share_of(LEAK, census_of(5000, size_of), samples), is_spread ? 100 : 29);
    }
}

static void blocks_keep_their_past_under_another_holder(void)
{
    static const char *const holders[] = {"table", "table", "stack of thread main", "table"};
    struct nmt_survey *survey = nmt_survey_new();

    for (guint moment = 0; moment < G_N_ELEMENTS(holders); moment++) {
        struct nmt_census *census = census_of(0, one_size);
        struct nmt_census_group *held = group_of(census, HELD);

        held->holder = holders[moment];
        held->resident = (100 + moment) * NMT_MIB;
        nmt_survey_add(survey, census, 0);
        assert_int_equal(held->history->len, moment + 1);
        for (guint i = 0; i <= moment; i++)
            assert_in_range(g_array_index(held->history, struct nmt_past_size, i).resident,
                            (100 + i) * NMT_MIB - 10, (100 + i) * NMT_MIB);
        nmt_census_free(census);
    }
    nmt_survey_free(survey);
}

static void a_long_survey_keeps_its_first_and_last_moments(void)
{
    struct nmt_survey *survey = nmt_survey_new();

    for (uint64_t second = 0; second < 500; second++) {
        struct nmt_census *census = census_of(0, one_size);
        const GArray *history = group_of(census, LOST)->history;

        census->listed = second * NMT_SECOND;
        group_of(census, LOST)->resident = 1 + second;
        nmt_survey_add(survey, census, 0);
        assert_int_equal(history->len, MIN(second + 1, NMT_MAX_MOMENTS));
        for (guint i = 0; i < history->len; i++)
            assert_int_equal(
                g_array_index(history, struct nmt_past_size, i).resident,
                1 + g_array_index(census->info.moments, struct nmt_census_moment, i).time /
                        NMT_SECOND);
        assert_int_equal(g_array_index(history, struct nmt_past_size, 0).resident, 1);
        assert_int_equal(g_array_index(history, struct nmt_past_size, history->len - 1).resident,
                         1 + second);
        nmt_census_free(census);
    }
    nmt_survey_free(survey);
}

int main(void)
{
    return RUN_TESTS(survivors_outweigh_stale_names_however_many,
                     too_few_samples_speak_only_for_themselves,
                     a_sample_of_another_size_is_of_a_block_that_has_gone,
                     samples_outlast_a_census_that_could_not_read_their_pages,
                     a_site_that_frees_at_once_is_blamed_for_what_lingers,
                     a_site_whose_blocks_all_stay_under_one_root_is_believed_at_each_depth,
                     a_few_samples_cover_a_spread_of_sizes_but_no_size_apart,
                     blocks_keep_their_past_under_another_holder,
                     a_long_survey_keeps_its_first_and_last_moments);
}
