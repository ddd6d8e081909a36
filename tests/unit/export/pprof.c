/* Everything here is read back by `go tool pprof`. */
#include "exported.h"

/* With each run of spaces as one, and without the column 0 that later releases give a line. */
static const char *pprof(const char *options, const char *path)
{
    struct command_result result = run_command(formatted("go tool pprof %s %s", options, path));
    g_autoptr(GRegex) spaces = g_regex_new(" +", 0, 0, NULL);
    g_autoptr(GRegex) column = g_regex_new("(:\\d+):0 s=", 0, 0, NULL);

    assert_string_equal(result.errors, "");
    assert_true(result.succeeded);
    g_autofree char *text = g_regex_replace(column, result.output, -1, 0, "\\1 s=", 0, NULL);
    return freed_later(g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL));
}

#define TOP "-top -nodefraction=0 -unit=B"

static void it_has_the_columns_of_a_go_heap_profile(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    const char *raw = pprof("-raw", export("pprof", sample));

    assert_contains(raw, "Time: 2023-11-1");
    assert_contains(raw, "Comment: server (4242): attached late\n");
    assert_contains(raw, "\nalloc_objects/count alloc_space/bytes inuse_objects/count "
                         "inuse_space/bytes[dflt]\n"
                         " 9000 10238976 4936 5263360: 1 2 \n category:[SQLite]\n");
    assert_contains(raw, " 3 3145728 0 0: 4 2 \n category:[Burst]\n");
    assert_contains(raw, " 1: 0x7fac3e443ce2 M=1 sqlite3Malloc :0 ");
    assert_contains(raw, " 2: 0x550000001100 M=2 main main.c:30 ");
    assert_contains(raw, " /lib/libsqlite3.so.0 c0ffee [FN][FL][LN][IN]\n");
    assert_contains(pprof(TOP " -tagfocus=category=Cache", export("pprof", sample)),
                    "accounting for 1052672B, 16.67% of 6316132B total");
}

static void another_weight_is_the_default_column(void)
{
    static const struct {
        enum nmt_level level;
        enum nmt_weight weight;
        const char *type;
        const char *row;
    } cases[] = {
        {NMT_LEVEL_DETAIL, NMT_WEIGHT_ALLOCATED, "Type: alloc_space\n", " 3145728B 21.79% server+"},
        {NMT_LEVEL_DETAIL, NMT_WEIGHT_RESERVED, "Type: reserved\n",
         " 8392704B 57.06% spawn (inline)\n"},
        {NMT_LEVEL_PAGES, NMT_WEIGHT_USUAL, "inuse_space is resident bytes\n",
         "of 5455972B total"}};
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    FOR_EACH (row, cases) {
        sample_set_level(sample, row->level);
        const char *top = pprof(TOP, export_weighed("pprof", NULL, sample, row->weight));

        assert_contains(top, row->type);
        assert_contains(top, row->row);
    }
}

static void memory_with_no_site_is_shown_by_category(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    g_array_remove_index(sample_process(sample)->sites, SAMPLE_SQLITE);
    sample_process(sample)->exact = false;
    const char *top = pprof(TOP, export("pprof", sample));
    assert_contains(top, "server (4242): inexact\n");
    assert_contains(top, "100% of 6316132B total");
    assert_contains(top, " 5263360B 83.33% [SQLite]\n");
    assert_contains(top, " 5263360B 83.33% (no call site)\n");
    assert_contains(top, " 100B 0.0016% (stack cut)\n");
}

static void several_processes_have_labels(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    add_sample_process(sample, 7, "child")->exited = true;
    const char *path = export("pprof", sample);
    assert_contains(pprof("-raw", path), "category:[SQLite] comm:[child] pid:[7] state:[exited]\n");
    assert_contains(pprof(TOP " -tagfocus=state=running", path), "6316132B, 50.00% of 12632264B");
}

static void a_diff_is_signed_and_in_shares_of_the_old_total(void)
{
    AUTO_SNAPSHOT *old = sample_snapshot(NULL);
    AUTO_SNAPSHOT *new = later_sample_snapshot();
    const char *top = pprof(TOP, export_weighed("pprof", old, new, NMT_WEIGHT_USUAL));

    assert_contains(top, "accounting for -1041408B, 16.49% of 6316132B total");
    assert_contains(top, " -1052672B 16.67% cache_put\n");
    assert_contains(top, " 11264B 0.18% sqlite3Malloc\n");
    assert_contains(top, "old snapshot: attached late\n");
}

static void hostile_names_stay_text(void)
{
    AUTO_SNAPSHOT *hostile = sample_snapshot(HOSTILE);
    const char *raw = pprof("-raw", export("pprof", hostile));

    assert_contains(raw, "category:[" HOSTILE_SHOWN "]\n");
    assert_contains(raw, " M=1 " HOSTILE_SHOWN " :0 ");
    assert_lacks(raw, "\x1b");
}

static void a_snapshot_with_no_process_is_an_empty_profile(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    g_ptr_array_set_size(sample->processes, 0);
    assert_contains(pprof("-raw", export("pprof", sample)), "inuse_space/bytes[dflt]\nLocations");
}

int main(void)
{
    return RUN_TESTS(it_has_the_columns_of_a_go_heap_profile, another_weight_is_the_default_column,
                     memory_with_no_site_is_shown_by_category, several_processes_have_labels,
                     a_diff_is_signed_and_in_shares_of_the_old_total, hostile_names_stay_text,
                     a_snapshot_with_no_process_is_an_empty_profile);
}
