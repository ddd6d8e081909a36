#include "sample.h"

struct member {
    const char *path; /* keys and indices, joined by slashes */
    const char *json;
};

#define PROCESS "processes/0/"

static void expect_member(const char *report, struct member member)
{
    g_autoptr(json_t) document = json_loads(report, JSON_REJECT_DUPLICATES, NULL);
    g_auto(GStrv) steps = g_strsplit(member.path, "/", -1);
    const json_t *value = document;

    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*step, NULL, 10))
                                     : json_object_get(value, *step);
    assert_string_equal(or_none(freed_later(json_dumps(value, JSON_ENCODE_ANY))), member.json);
}

static void a_report_has_its_fixed_members_in_bytes_whatever_the_scale(void)
{
    static const struct member members[] = {
        {"format", "\"nmtrace\""},
        {"version", "1"},
        {"level", "\"detail\""},
        {"time", "\"2023-11-14T22:13:20Z\""},
        {"duration", "30.0"},
        {"host", "\"example\""},
        {"kernel", "\"6.1.0\""},
        {PROCESS "pid", "4242"},
        {PROCESS "exact", "true"},
        {PROCESS "lost", "{\"events\": 0, \"stacks\": 5}"},
        {PROCESS "warnings", "[\"attached late\"]"},
        {PROCESS "modules/0/build_id", "\"c0ffee\""},
        {PROCESS "modules/1/build_id", "null"},
        {PROCESS "total/reserved", "14708836"},
        {PROCESS "total/committed", "14704740"},
        {PROCESS "total/mmap",
         "{\"reserved\": 8392704, \"committed\": 8388608, \"peak_committed\": 8388608}"},
        {PROCESS "categories/4/name", "\"Tiny\""},
        {PROCESS "categories/4/malloc",
         "{\"bytes\": 100, \"count\": 1, \"peak_bytes\": 300, \"peak_count\": 3, "
         "\"allocations\": 3, \"allocated_bytes\": 300}"},
        {PROCESS "sites/0/kind", "\"malloc\""},
        {PROCESS "sites/0/origin", "\"builtin\""},
        {PROCESS "sites/0/truncated", "false"},
        {PROCESS "sites/0/frames/0/address", "\"0x00007fac3e443ce2\""},
        {PROCESS "sites/0/frames/0/offset", "66"},
        {PROCESS "sites/0/frames/0/line", "null"},
        {PROCESS "sites/0/frames/1/file", "\"main.c\""},
        {PROCESS "sites/2/truncated", "true"},
        {PROCESS "sites/2/frames/0/function", "null"},
        {PROCESS "sites/2/frames/0/module", "null"},
        {PROCESS "sites/3/malloc/peak_bytes", "3145728"},
        {PROCESS "regions/0/end", "\"0x00007f1000801000\""},
        {PROCESS "regions/0/category", "\"Thread\""},
        {PROCESS "regions/0/resident", "135168"},
    };
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    const char *report = freed_later(
        render(AS_JSON, NULL, sample,
               (struct nmt_report_options){.scale = NMT_GIB, .grouping = NMT_BY_NOTHING}));

    FOR_EACH (member, members)
        expect_member(report, *member);
}

static void a_diff_has_signed_changes(void)
{
    static const struct member members[] = {
        {PROCESS "total/committed", "-1041408"},       {PROCESS "categories/1/reserved", "0"},
        {PROCESS "sites/0/malloc/bytes", "11264"},     {PROCESS "sites/1/malloc/count", "-19184"},
        {PROCESS "sites/1/old/malloc/count", "19184"}, {PROCESS "sites/2", "(none)"}};
    AUTO_SNAPSHOT *old = sample_snapshot(NULL);
    AUTO_SNAPSHOT *new = later_sample_snapshot();
    const char *report = freed_later(render(AS_JSON, old, new, DETAIL_AT(1)));

    FOR_EACH (member, members)
        expect_member(report, *member);
}

static void hostile_names_come_back_whole_from_plain_ascii(void)
{
    AUTO_SNAPSHOT *hostile = sample_snapshot("\"}\\\x1b\n\xc2\x9b");
    const char *report = freed_later(render(AS_JSON, NULL, hostile, DETAIL_AT(1)));

    assert_true(g_str_is_ascii(report));
    assert_lacks(report, "\x1b");
    expect_member(report, (struct member){PROCESS "sites/0/frames/0/function",
                                          "\"\\\"}\\\\\\u001B\\n\xc2\x9b\""});
}

int main(void)
{
    return RUN_TESTS(a_report_has_its_fixed_members_in_bytes_whatever_the_scale,
                     a_diff_has_signed_changes, hostile_names_come_back_whole_from_plain_ascii);
}
