#include "sample.h"

static const char *report_at(uint64_t scale)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    return freed_later(render(AS_TEXT, NULL, sample, DETAIL_AT(scale)));
}

static void the_layout_is_that_of_nmt(void)
{
    static const char *const parts[] = {
        "Native Memory Tracking:\n\n",
        "(Omitting categories weighting less than 1KB)\n\n"
        "Total: reserved=14364KB, committed=14360KB\n"
        "       malloc: 6168KB #24121, peak=9120KB #80112\n"
        "       mmap:   reserved=8196KB, committed=8192KB\n"
        "       resident: 5328KB\n",
        "-                    SQLite (reserved=5140KB, committed=5140KB)\n"
        "                            (malloc=5140KB #4936) (peak=6200KB #5011)\n"
        "                            (resident=5096KB)\n\n",
        "-                    Thread (reserved=8196KB, committed=8192KB)\n"
        "                            (thread #2)\n"
        "                            (stack: reserved=8196KB, committed=8192KB)",
        "Virtual memory map:\n\n"
        "[0x00007f1000000000 - 0x00007f1000801000] reserved 8196KB for Thread from\n",
        "\t[0x00007f1000001000 - 0x00007f1000801000] committed 8192KB",
        "Details:\n\n[0x00007fac3e443ce2] sqlite3Malloc+0x42 in libsqlite3.so.0\n",
        "                             (malloc=1028KB type=Cache #19184) (at peak)\n",
        "                             (reserved=8196KB, committed=8192KB Type=Thread)",
        "(1 call sites weighting less than 1KB each omitted.)\n"};
    const char *rest = report_at(NMT_KIB);

    FOR_EACH (part, parts) {
        assert_contains(rest, *part);
        rest = strstr(rest, *part);
    }
}

static void the_scale_is_the_only_threshold(void)
{
    static const struct {
        uint64_t scale;
        const char *part;
        bool shown;
    } cases[] = {
        {1, "Tiny (reserved=100, committed=100)", true},
        {1, "(malloc=100 type=Tiny #1) (peak=300 #3)", true},
        {1, "weighting less", false},
        {NMT_KIB, "Tiny", false},
        /* A category stays while its peak reaches the scale. */
        {NMT_MIB, "Burst (reserved=0MB, committed=0MB)", true},
        {NMT_MIB, "(malloc=0MB #0) (peak=3MB #3)", true},
        {NMT_GIB, "(Omitting categories weighting less than 1GB)", true},
        {NMT_GIB, "(5 call sites weighting less than 1GB each omitted.)", true},
        {NMT_GIB, "(1 regions weighting less than 1GB each omitted.)", true},
        {NMT_GIB, "SQLite", false},
        {NMT_GIB, "peak=0", false},
    };

    FOR_EACH (row, cases)
        unit_check_text(report_at(row->scale), row->part, row->shown, __FILE__, __LINE__);
}

static void a_diff_has_signed_changes_and_vanished_sites(void)
{
    static const char *const parts[] = {
        "Total: reserved=13347KB -1017KB, committed=13343KB -1017KB\n",
        "SQLite (reserved=5151KB +11KB, committed=5151KB +11KB)\n",
        "(malloc=5151KB +11KB #4938 +2)\n",
        "Thread (reserved=8196KB, committed=8192KB)\n",
        "(malloc=5151KB type=SQLite +11KB #4938 +2)\n",
        "cache_put+0x10 in server\n",
        "(malloc=0KB type=Cache -1028KB #0 -19184)\n"};
    AUTO_SNAPSHOT *old = sample_snapshot(NULL);
    AUTO_SNAPSHOT *new = later_sample_snapshot();
    const char *text = freed_later(render(AS_TEXT, old, new, DETAIL_AT(NMT_KIB)));

    FOR_EACH (part, parts)
        assert_contains(text, *part);
    assert_lacks(text, "Type=Thread");
}

static void hostile_names_stay_text(void)
{
    AUTO_SNAPSHOT *plain = sample_snapshot(NULL);
    AUTO_SNAPSHOT *hostile = sample_snapshot("%n\x1b[2J\nTotal: forged\xc2\x9b");

    for (enum nmt_grouping grouping = 0; grouping <= NMT_BY_NOTHING; grouping++) {
        struct nmt_report_options options = {.scale = 1, .detail = true, .grouping = grouping};
        const char *texts[] = {freed_later(render(AS_TEXT, NULL, hostile, options)),
                               freed_later(render(AS_TEXT, plain, hostile, options))};

        FOR_EACH (text, texts) {
            assert_contains(*text, "%n\\x1b[2J\\x0aTotal: forged\\x9b");
            assert_lacks(*text, "\nTotal: forged");
            assert_null(strpbrk(*text, "\x1b\x9b"));
        }
    }
}

int main(void)
{
    return RUN_TESTS(the_layout_is_that_of_nmt, the_scale_is_the_only_threshold,
                     a_diff_has_signed_changes_and_vanished_sites, hostile_names_stay_text);
}
