#include "exported.h"

static void stacks_run_from_the_process_inward(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    assert_string_equal(export_text("folded", sample),
                        "server;[SQLite];main;sqlite3Malloc 5263360\n"
                        "server;[Cache];main;cache_put 1052672\n"
                        "server;[Tiny];(stack cut);main;0x1400 100\n");
    assert_string_equal(
        file_contents(export_weighed("folded", NULL, sample, NMT_WEIGHT_ALLOCATIONS), NULL),
        "server;[SQLite];main;sqlite3Malloc 9000\n"
        "server;[Cache];main;cache_put 19184\n"
        "server;[Burst];main;server+0x1300 3\n"
        "server;[Tiny];(stack cut);main;0x1400 3\n");
}

static void several_processes_are_told_apart_and_doubt_is_shown(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    struct nmt_process_info *child = add_sample_process(sample, 7, "");

    child->exited = true;
    child->exact = false;
    assert_contains(export_text("folded", sample), "server (4242);[SQLite];");
    assert_contains(export_text("folded", sample), "\n(no name) (7, exited) (inexact);[SQLite];");
}

static void a_diff_has_the_old_and_the_new_weight(void)
{
    AUTO_SNAPSHOT *old = sample_snapshot(NULL);
    AUTO_SNAPSHOT *new = later_sample_snapshot();

    assert_string_equal(file_contents(export_weighed("folded", old, new, NMT_WEIGHT_USUAL), NULL),
                        "server;[SQLite];main;sqlite3Malloc 5263360 5274624\n"
                        "server;[Cache];main;cache_put 1052672 0\n"
                        "server;[Tiny];(stack cut);main;0x1400 100 100\n");
    sample_set_level(old, NMT_LEVEL_INSPECT);
    assert_contains(file_contents(export_weighed("folded", old, new, NMT_WEIGHT_USUAL), NULL),
                    "server;[Thread];main;spawn 135168 135168\n");
}

static void hostile_names_stay_one_frame(void)
{
    AUTO_SNAPSHOT *hostile = sample_snapshot(HOSTILE);

#define REST "</script>\"'\\x3b\\ {a=\"b\"}\\x0a\\x1b[2J\\u202e\\u202c\xf0\x9f\x90\x98"
    assert_contains(export_text("folded", hostile),
                    "\\x23" REST "\\x2012;[#" REST " 12];main;\\x23" REST "\\x2012 5263360\n");
}

static uint64_t sum_of(const char *folded)
{
    g_auto(GStrv) lines = g_strsplit(folded, "\n", -1);
    g_autoptr(GHashTable) stacks = g_hash_table_new(g_str_hash, g_str_equal);
    uint64_t sum = 0;

    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');

        sum += g_ascii_strtoull(space + 1, NULL, 10);
        *space = '\0';
        assert_true(g_hash_table_add(stacks, *line));
    }
    return sum;
}

/* Whatever sites are missing, as at level summary, or share their names. */
static void every_column_adds_up_to_the_total_with_no_stack_twice(void)
{
    FOR_ROUNDS (50) {
        AUTO_SNAPSHOT *sample = sample_snapshot(random_below(2) ? "same" : NULL);
        struct nmt_process_info *process = sample_process(sample);

        for (uint64_t missing = random_below(SAMPLE_ROW_COUNT + 1); missing; missing--)
            g_array_remove_index(process->sites, random_below(process->sites->len));
        for (enum nmt_weight weight = NMT_WEIGHT_MALLOC; nmt_weight_names[weight]; weight++)
            if (weight != NMT_WEIGHT_PEAK)
                assert_int_equal(
                    sum_of(file_contents(export_weighed("folded", NULL, sample, weight), NULL)),
                    nmt_weight_of(weight, &process->total));
    }
}

int main(void)
{
    return RUN_TESTS(stacks_run_from_the_process_inward,
                     several_processes_are_told_apart_and_doubt_is_shown,
                     a_diff_has_the_old_and_the_new_weight, hostile_names_stay_one_frame,
                     every_column_adds_up_to_the_total_with_no_stack_twice);
}
