#include "snapshot/replay.h"

#include "base/clock.h"
#include "sample.h"

#define STARTED (INT64_C(1800000000) * G_USEC_PER_SEC) /* 2027-01-15 08:00:00 UTC */

static void append(GByteArray *file, struct nmt_snapshot *snapshot, enum nmt_frame_kind kind,
                   unsigned second)
{
    snapshot->started = STARTED;
    snapshot->duration = second * NMT_SECOND;
    g_autoptr(GBytes) frame = nmt_recording_frame(snapshot, kind, NULL);

    g_byte_array_append(file, g_bytes_get_data(frame, NULL), (guint)g_bytes_get_size(frame));
    nmt_snapshot_free(snapshot);
}

/* SQLite holds as many KiB as seconds have passed, and stalls once in each. */
static struct nmt_snapshot *tick(unsigned second)
{
    struct nmt_snapshot *snapshot = sample_snapshot(NULL);
    struct nmt_process_info *process = sample_process(snapshot);
    const struct nmt_site_info *site = sample_site(snapshot, SAMPLE_SQLITE);
    struct nmt_group_info row = {
        "SQLite",
        {.resident = KB(second), .malloc = {KB(second), 1, KB(second), 1, 1, KB(second)}}};
    struct nmt_timed_info stall = {.call = "malloc",
                                   .thread = "t",
                                   .category = "SQLite",
                                   .first_frame = site->first_frame,
                                   .frame_count = site->frame_count};

    nmt_timeline_clear(&process->timeline);
    process->timeline = nmt_timeline_new();
    nmt_timeline_add(&process->timeline,
                     &(struct nmt_interval_info){.start = (second - 1) * NMT_SECOND,
                                                 .end = second * NMT_SECOND,
                                                 .total = row.usage,
                                                 .row_count = 1},
                     &row);
    g_array_append_val(process->timeline.events, stall);
    return snapshot;
}

/* `ends`, if given, gets the file's size after each second. */
static GByteArray *recording(unsigned seconds, size_t *ends)
{
    GByteArray *file = g_byte_array_set_size(g_byte_array_new(), NMT_RECORDING_HEADER_BYTES);
    struct nmt_snapshot *tables = sample_snapshot(NULL);

    nmt_recording_header(file->data);
    nmt_timeline_clear(&sample_process(tables)->timeline);
    sample_process(tables)->timeline = nmt_timeline_new();
    append(file, tables, NMT_FRAME_TABLES, 0);
    for (unsigned second = 0; second <= seconds; second++) {
        if (second)
            append(file, tick(second), NMT_FRAME_TICK, second);
        if (ends)
            ends[second] = file->len;
    }
    return file;
}

static void ticks_update_the_tables_and_share_their_stacks(void)
{
    g_autoptr(GByteArray) file = recording(5, NULL);
    AUTO_SNAPSHOT *snapshot = nmt_replay(file->data, file->len, NULL, NULL);
    const struct nmt_process_info *process = sample_process(snapshot);
    const struct nmt_timed_info *events = (const void *)process->timeline.events->data;
    struct nmt_site_info stack = nmt_timed_stack(&events[4]);

    assert_int_equal(process->total.malloc.bytes, KB(5));
    assert_int_equal(nmt_process_category(process, SAMPLE_SQLITE)->usage.resident, KB(5));
    assert_int_equal(nmt_process_category(process, SAMPLE_BURST)->usage.malloc.peak_bytes,
                     3 * NMT_MIB);
    g_autoptr(GArray) groups = nmt_view_groups(process, NMT_BY_MODULE);
    assert_int_equal(
        g_array_index(groups, struct nmt_group_info, groups->len - 1).usage.malloc.bytes, 0);
    assert_int_equal(events[0].first_frame, events[4].first_frame);
    assert_string_equal(nmt_site_frame(process, &stack, 0)->function,
                        nmt_site_frame(process, sample_site(snapshot, SAMPLE_SQLITE), 0)->function);
    assert_contains(
        freed_later(render(AS_TEXT, NULL, snapshot, DETAIL_AT(1))),
        "as recorded at 5.0 s; call sites, the map and the other figures are from 0.0 s");
}

static void a_moment_may_be_typed_in_many_ways(void)
{
    static const struct {
        const char *at;
        unsigned seconds;
    } rows[] = {{"3", 3},
                {" 2500MS ", 2},
                {"1m", 60},
                {"08:00:04", 4},
                {"8:01", 60},
                {"2027-01-15 08:00:07", 7},
                {"2027-01-15t09:00:09+01:00", 9},
                {"2027-01-15 08:01", 60}};
    static const char *const refused[] = {"2m", "07:00", "2027-01-14 08:00", "noon", "25:00", ""};
    g_autoptr(GByteArray) file = recording(70, NULL);

    g_setenv("TZ", "UTC", TRUE);
    FOR_EACH (row, rows) {
        AUTO_SNAPSHOT *snapshot = nmt_replay(file->data, file->len, row->at, NULL);

        assert_non_null(snapshot);
        assert_int_equal(sample_process(snapshot)->total.malloc.bytes, KB(row->seconds));
    }
    FOR_EACH (at, refused)
        assert_null(nmt_replay(file->data, file->len, *at, NULL));
}

static void cut_anywhere_it_reads_up_to_the_last_whole_interval(void)
{
    size_t ends[5];
    g_autoptr(GByteArray) file = recording(4, ends);

    FOR_ROUNDS (200) {
        size_t size = random_below(file->len + 1);
        g_autofree uint8_t *cut = g_memdup2(file->data, size + !size);
        AUTO_SNAPSHOT *snapshot = nmt_replay(cut, size, NULL, NULL);
        unsigned whole = 0;

        while (whole < G_N_ELEMENTS(ends) && ends[whole] <= size)
            whole++;
        assert_int_equal(snapshot ? sample_process(snapshot)->timeline.intervals->len + 1 : 0,
                         whole);
    }
}

static void damage_costs_only_its_own_interval(void)
{
    size_t ends[5];
    g_autoptr(GByteArray) file = recording(4, ends);

    FOR_ROUNDS (100) {
        size_t spot = ends[0] + random_below(file->len - ends[0]);

        file->data[spot] ^= 0x10;
        AUTO_SNAPSHOT *snapshot = nmt_replay(file->data, file->len, NULL, NULL);
        file->data[spot] ^= 0x10;
        assert_int_equal(sample_process(snapshot)->timeline.intervals->len, 3);
        assert_contains(freed_later(render(AS_TEXT, NULL, snapshot, DETAIL_AT(1))), "damaged");
    }
}

static void any_corruption_gives_a_report_or_an_error(void)
{
    g_autoptr(GByteArray) file = recording(6, NULL);
    struct nmt_report_options timeline = DETAIL_AT(1);

    timeline.timeline = true;
    FOR_ROUNDS (300) {
        g_autoptr(GByteArray) corrupt = mutated_copy(file->data, file->len);
        g_autoptr(GError) error = NULL;
        AUTO_SNAPSHOT *snapshot = nmt_replay(corrupt->data, corrupt->len, NULL, &error);

        assert_true(!snapshot != !error);
        if (snapshot)
            g_free(render(AS_TEXT, NULL, snapshot, timeline));
    }
}

static void a_newer_version_is_refused(void)
{
    g_autoptr(GByteArray) file = recording(1, NULL);
    g_autoptr(GError) error = NULL;

    file->data[NMT_RECORDING_HEADER_BYTES - 4]++;
    assert_null(nmt_replay(file->data, file->len, NULL, &error));
    assert_contains(error->message, "version 3, newer");
}

int main(void)
{
    return RUN_TESTS(
        ticks_update_the_tables_and_share_their_stacks, a_moment_may_be_typed_in_many_ways,
        cut_anywhere_it_reads_up_to_the_last_whole_interval, damage_costs_only_its_own_interval,
        any_corruption_gives_a_report_or_an_error, a_newer_version_is_refused);
}
