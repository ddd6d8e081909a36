#include "runtime/hotspot/section.h"
#include "sample.h"

static void add_row(struct nmt_process_info *process, GArray *table, const char *name,
                    struct nmt_usage usage)
{
    struct nmt_group_info row = {nmt_snapshot_string(process->strings, name), usage};

    g_array_append_val(table, row);
}

static const char *report_of_jvm(enum report_format format, const char *text)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    struct nmt_process_info *process = sample_process(sample);

    struct nmt_section_info *section = nmt_process_add_section(process, NMT_JVM_SECTION, text);
    GArray *outside = nmt_section_add_table(section, NMT_JVM_OUTSIDE_NMT);
    add_row(process, nmt_section_add_table(section, NMT_JVM_UNDECIDED), "",
            (struct nmt_usage){.resident = KB(70)});
    add_row(process, nmt_section_add_table(section, NMT_JVM_ARENAS), "Cache",
            (struct nmt_usage){.malloc = {KB(20), 3}});
    add_row(process, outside, text,
            (struct nmt_usage){.resident = KB(4096), .malloc = {KB(5000), 7}});
    add_row(process, outside, "Mapped File",
            (struct nmt_usage){.resident = KB(8), .mmap = {KB(64), KB(64)}});
    add_row(process, outside, "libtiny.so", (struct nmt_usage){.resident = 16, .malloc = {16, 1}});
    return freed_later(render(format, NULL, sample, DETAIL_AT(NMT_KIB)));
}

static void the_subtotal_lists_its_parts_and_what_it_hides(void)
{
    const char *report = report_of_jvm(AS_TEXT, "libz.so.1");

    assert_contains(
        report, "Not visible to NMT: resident=4104KB, committed=5064KB, blocks #8\n"
                "       libz.so.1: resident=4096KB, committed=5000KB, blocks #7\n"
                "       Mapped File: resident=8KB, committed=64KB\n"
                "(Another 70KB resident has no known owner, so NMT may or may not count it.)\n\n"
                "(1 parts weighting less than 1KB each omitted.)\n");
    assert_contains(report, "(of malloc, in arenas: 20KB #3)\n");
    assert_contains(report, "The largest part is libz.so.1, with 4096KB.");
    assert_contains(report_of_jvm(AS_JSON, "libz.so.1"),
                    "\"arenas\": {\"bytes\": 20480, \"count\": 3}");
}

static void its_names_stay_text(void)
{
    assert_lacks(report_of_jvm(AS_TEXT, "a\033[2Jb"), "\033");
    assert_lacks(report_of_jvm(AS_JSON, "a\033[2Jb"), "\033");
}

static void another_process_has_none_of_it(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    assert_lacks(freed_later(render(AS_TEXT, NULL, sample, DETAIL_AT(1))), "NMT");
    assert_contains(freed_later(render(AS_JSON, NULL, sample, DETAIL_AT(1))), "\"jvm\": null");
}

int main(void)
{
    return RUN_TESTS(the_subtotal_lists_its_parts_and_what_it_hides, its_names_stay_text,
                     another_process_has_none_of_it);
}
