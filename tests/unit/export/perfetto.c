#include "exported.h"

/* What the trace-event format asks of the phases that we use. */
static void check_event(json_t *event)
{
    const char *phase;
    const char *name;
    json_int_t id;
    double time;
    json_t *arguments;
    json_t *value;

    assert_int_equal(json_unpack(event, "{ss ss sI sI sF so}", "ph", &phase, "name", &name, "pid",
                                 &id, "tid", &id, "ts", &time, "args", &arguments),
                     0);
    assert_in_range(json_object_size(arguments), 1, 100);
    if (g_str_equal(phase, "C")) {
        json_object_foreach(arguments, name, value) assert_true(json_is_integer(value));
    } else if (g_str_equal(phase, "X")) {
        assert_true(json_is_number(json_at(event, "dur")));
    } else if (g_str_equal(phase, "M")) {
        assert_true(json_is_string(json_at(arguments, "name")));
    } else {
        assert_string_equal(phase, "i");
        assert_string_equal(json_string_value(json_at(event, "s")), "p");
    }
}

static json_t *events_of(const struct nmt_snapshot *snapshot)
{
    const char *text = export_text("perfetto", snapshot);
    g_autoptr(json_t) document = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    json_t *events = json_at(document, "traceEvents");

    assert_true(g_str_is_ascii(text) && json_is_array(events));
    for (size_t i = 0; i < json_array_size(events); i++)
        check_event(json_array_get(events, i));
    return json_incref(events);
}

static const char *values(json_t *events, const char *name, const char *path)
{
    return json_column(events, "name", name, path);
}

static void counters_follow_the_intervals_in_microseconds(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    add_intervals(sample_process(sample), 3, "Cache");
    g_autoptr(json_t) events = events_of(sample);
    assert_string_equal(values(events, "total", "ts"), "[1000000.0,2000000.0,3000000.0]");
    assert_string_equal(values(events, "total", "args/malloc"), "[1024,2048,3072]");
    assert_string_equal(values(events, "resident", "args/Cache"), "[2048,4096,6144]");
    assert_string_equal(values(events, "committed", "args/Burst"), "[4096,0,null]");
    assert_string_equal(values(events, "peak", "ts"), "[0.0,1000000.0,2000000.0,3000000.0]");
    assert_string_equal(values(events, "peak", "args/malloc"), "[10240,20480,30720,3072]");
    assert_string_equal(values(events, "allocated per second", "args/bytes"),
                        "[204900,204900,204900,0]");
    assert_string_equal(values(events, "process_name", "args/name"), "[\"server\"]");
    assert_string_equal(values(events, "warning", "args/text"),
                        "[\"attached late\",\"only 0 of 6 timed events were kept\"]");
    assert_string_equal(values(events, "inexact", "pid"), "[]");
}

static void timed_events_are_slices_of_their_thread_with_a_stack(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    add_timed_events(sample_process(sample), "worker");
    g_autoptr(json_t) events = events_of(sample);
    assert_string_equal(
        values(events, "stall", ""),
        "[{\"args\":{\"address\":\"0x00007f0000001000\",\"bytes\":1048576,\"call\":\"malloc\","
        "\"category\":\"worker\",\"stack\":[\"sqlite3Malloc\",\"main\"]},\"cat\":\"nmtrace\","
        "\"dur\":2500.0,\"name\":\"stall\",\"ph\":\"X\",\"pid\":4242,\"tid\":4243,"
        "\"ts\":1000000.001}]");
    assert_string_equal(values(events, "release", "args/stack"), "[[\"(stack cut)\"]]");
    assert_string_equal(values(events, "thread_name", "tid"), "[4243]");
}

static void a_snapshot_with_no_timeline_is_one_reading(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    sample_process(sample)->exact = false;
    g_autoptr(json_t) events = events_of(sample);
    assert_string_equal(values(events, "total", "args/malloc"), "[6316132]");
    assert_string_equal(values(events, "malloc", "args"),
                        "[{\"Cache\":1052672,\"SQLite\":5263360,\"Tiny\":100}]");
    assert_string_equal(values(events, "inexact", "pid"), "[4242]");
}

static void a_process_that_exits_before_the_others_falls_to_zero(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    struct nmt_process_info *child = add_sample_process(sample, 7, "child");

    add_intervals(child, 2, "Spool");
    child->exited = true;
    g_autoptr(json_t) events = events_of(sample);
    assert_string_equal(values(events, "malloc", "pid"), "[4242,7,7,7]");
    assert_string_equal(values(events, "malloc", "args/Spool"), "[null,1024,2048,0]");
}

static void hostile_names_stay_text_and_equal_ones_add_up(void)
{
    AUTO_SNAPSHOT *hostile = sample_snapshot(HOSTILE);
    g_autoptr(json_t) shown = json_string(HOSTILE_SHOWN);
    const char *quoted = freed_later(json_dumps(shown, JSON_ENCODE_ANY));

    add_timed_events(sample_process(hostile), HOSTILE);
    g_autoptr(json_t) events = events_of(hostile);
    assert_string_equal(values(events, "malloc", "args"), formatted("[{%s:6316132}]", quoted));
    assert_string_equal(values(events, "thread_name", "args/name"), formatted("[%s]", quoted));
    assert_string_equal(values(events, "stall", "args/stack/0"), formatted("[%s]", quoted));
}

int main(void)
{
    return RUN_TESTS(counters_follow_the_intervals_in_microseconds,
                     timed_events_are_slices_of_their_thread_with_a_stack,
                     a_snapshot_with_no_timeline_is_one_reading,
                     a_process_that_exits_before_the_others_falls_to_zero,
                     hostile_names_stay_text_and_equal_ones_add_up);
}
