/* Everything here is read back by the JDK's `jfr`. */
#include "export/jfr_chunk.h"
#include "exported.h"

#define USAGE "jdk.NativeMemoryUsage"
#define TOTAL "jdk.NativeMemoryUsageTotal"

static const char *jfr(const char *command, const char *path)
{
    return output_of(formatted("env TZ=UTC LC_ALL=C.UTF-8 jfr %s %s", command, path));
}

static json_t *events_of(const char *path)
{
    g_autoptr(json_t) document = json_loads(jfr("print --json", path), 0, NULL);

    assert_non_null(document);
    return json_incref(json_at(document, "recording/events"));
}

static const char *values(json_t *events, const char *type, const char *field)
{
    return json_column(events, "type", type, formatted("values/%s", field));
}

static struct nmt_snapshot *recording(const char *name)
{
    struct nmt_snapshot *snapshot = sample_snapshot(name);

    snapshot->started = snapshot->time;
    add_intervals(sample_process(snapshot), 3, name ? name : "Cache");
    add_timed_events(sample_process(snapshot), name ? name : "worker");
    return snapshot;
}

static void each_interval_has_the_usage_events_of_hotspot(void)
{
    AUTO_SNAPSHOT *sample = recording(NULL);
    g_autoptr(json_t) events = events_of(export("jfr", sample));

    assert_string_equal(values(events, USAGE, "type"), "[\"Cache\",\"Burst\",\"Cache\",\"Cache\"]");
    assert_string_equal(values(events, USAGE, "reserved"), "[1024,1048576,2048,3072]");
    assert_string_equal(values(events, USAGE, "committed"), "[1024,4096,2048,3072]");
    assert_string_equal(values(events, TOTAL, "reserved"), "[1049600,2048,3072]");
    assert_string_equal(values(events, TOTAL, "committed"), "[5120,2048,3072]");
    assert_string_equal(
        values(events, TOTAL, "startTime"),
        "[\"2023-11-14T22:13:21Z\",\"2023-11-14T22:13:22Z\",\"2023-11-14T22:13:23Z\"]");
    assert_string_equal(values(events, "nmtrace.Interval", "resident"), "[2048,4096,6144]");
    assert_string_equal(values(events, "nmtrace.Interval", "mallocPeak"), "[10240,20480,30720]");
    assert_string_equal(values(events, "nmtrace.Interval", "allocations"), "[3,3,3]");
    assert_string_equal(values(events, "nmtrace.Warning", "message"),
                        "[\"attached late\",\"only 4 of 6 timed events were kept\"]");
    assert_string_equal(values(events, "nmtrace.Commit", "stackTrace/frames/0/type"),
                        "[\"Inlined\"]");
    assert_string_equal(values(events, "nmtrace.Uncommit", "size"), "[4194304]");
    assert_string_equal(values(events, "nmtrace.Release", "stackTrace"), "[null]");
}

static void the_reader_knows_the_units_threads_and_stacks(void)
{
    AUTO_SNAPSHOT *sample = recording(NULL);
    const char *path = export("jfr", sample);
    const char *summary = jfr("summary", path);
    const char *printed = jfr("print", path);

    assert_contains(summary, "Start: 2023-11-14 22:13:20 (UTC)\n Duration: 30 s\n");
    assert_true(g_regex_match_simple(" " USAGE " +4 .*" TOTAL " +3 ", summary, G_REGEX_DOTALL, 0));
    assert_contains(printed, "  type = \"Burst\"\n  reserved = 1.0 MB\n  committed = 4.0 kB\n");
    assert_contains(printed, "  duration = 2.50 ms\n"
                             "  call = \"malloc\"\n"
                             "  type = \"worker\"\n"
                             "  address = 0x7F0000001000\n"
                             "  size = 1.0 MB\n"
                             "  pid = 4242\n"
                             "  eventThread = \"worker\" (osThreadId = 4243)\n"
                             "  stackTrace = [\n"
                             "    libsqlite3.so.0.sqlite3Malloc()\n"
                             "    server.main() line: 30\n"
                             "  ]\n");
}

static void a_snapshot_with_no_timeline_is_one_reading(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    g_autoptr(json_t) events = events_of(export("jfr", sample));

    assert_string_equal(values(events, USAGE, "committed"), "[5263360,8388608,1052672,0,100]");
    assert_string_equal(values(events, TOTAL, "reserved"), "[14708836]");
    assert_string_equal(values(events, "nmtrace.Interval", "malloc"), "[6316132]");

    sample_set_level(sample, NMT_LEVEL_INSPECT);
    sample_process(sample)->total.malloc = (struct nmt_malloc_usage){0};
    assert_contains(jfr("print", export("jfr", sample)), "  malloc = N/A\n");
}

static void the_total_is_of_the_processes_that_run_at_the_time(void)
{
    AUTO_SNAPSHOT *sample = recording(NULL);
    struct nmt_process_info *child = add_sample_process(sample, 7, "child");

    add_intervals(child, 2, "Cache");
    child->exited = true;
    g_autoptr(json_t) events = events_of(export("jfr", sample));
    assert_string_equal(values(events, TOTAL, "committed"), "[10240,4096,3072]");
    assert_contains(values(events, USAGE, "type"), "\"server (4242): Cache\"");
    assert_contains(values(events, USAGE, "type"), "\"child (7): Cache\"");
}

static void intervals_that_end_together_are_one_reading(void)
{
    AUTO_SNAPSHOT *sample = recording(NULL);
    GArray *intervals = sample_process(sample)->timeline.intervals;

    g_array_index(intervals, struct nmt_interval_info, 2).end = 2 * NMT_SECOND;
    g_autoptr(json_t) events = events_of(export("jfr", sample));
    assert_string_equal(values(events, USAGE, "committed"), "[1024,4096,3072]");
    assert_string_equal(values(events, TOTAL, "committed"), "[5120,3072]");
}

static void hostile_names_stay_text(void)
{
    AUTO_SNAPSHOT *hostile = recording(HOSTILE);
    g_autoptr(json_t) events = events_of(export("jfr", hostile));
    g_autoptr(json_t) shown = json_pack("[s]", HOSTILE_SHOWN);
    static const char *const fields[] = {"type", "eventThread/osName",
                                         "stackTrace/frames/0/method/name",
                                         "stackTrace/frames/0/method/type/name"};

    FOR_EACH (field, fields)
        assert_string_equal(values(events, "nmtrace.AllocationStall", *field),
                            freed_later(json_dumps(shown, 0)));
}

/* Around each length at which a number, or a record's own size, takes one more byte. */
static void numbers_and_records_of_every_length_come_back(void)
{
    struct nmt_jfr_chunk *chunk = nmt_jfr_chunk_new();
    g_autoptr(json_t) pids = json_array();
    const char *path = scratch_path("lengths.jfr");
    FILE *stream = fopen(path, "w");

    for (unsigned i = 0; i < 4 * 64; i++) {
        uint64_t pid = (UINT64_C(1) << i / 4) - i % 2;
        GString *value = NMT_JFR_VALUE(i, pid);

        nmt_jfr_put_text(value,
                         freed_later(g_strnfill(i % 4 < 2 ? 110 + i % 19 : 16360 + i % 23, 'x')));
        nmt_jfr_add_event(chunk, NMT_JFR_WARNING, value);
        json_array_append_new(pids, json_integer((json_int_t)pid));
    }
    nmt_jfr_chunk_finish(chunk, stream, 0, NMT_SECOND);
    assert_int_equal(fclose(stream), 0);
    g_autoptr(json_t) events = events_of(path);
    assert_string_equal(values(events, "nmtrace.Warning", "pid"),
                        freed_later(json_dumps(pids, JSON_COMPACT)));
}

int main(void)
{
    return RUN_TESTS(each_interval_has_the_usage_events_of_hotspot,
                     the_reader_knows_the_units_threads_and_stacks,
                     a_snapshot_with_no_timeline_is_one_reading,
                     the_total_is_of_the_processes_that_run_at_the_time,
                     intervals_that_end_together_are_one_reading, hostile_names_stay_text,
                     numbers_and_records_of_every_length_come_back);
}
