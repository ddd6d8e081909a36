#include "exported.h"

#define SERVER "{pid=\"4242\",comm=\"server\""

/*
 * `promtool check` lints it as Prometheus's older text format. Only the importer has a parser of
 * OpenMetrics, and that needs a time on each sample.
 */
static const char *checked(const struct nmt_snapshot *snapshot)
{
    const char *path = export("openmetrics", snapshot);
    const char *text = file_contents(path, NULL);
    g_autoptr(GRegex) sample = g_regex_new("^[^#\n].*", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *timed = g_regex_replace(sample, text, -1, 0, "\\0 1700000000", 0, NULL);

    output_of(formatted("sh -c 'promtool check metrics <%s'", path));
    output_of(formatted("sh -c 'promtool tsdb create-blocks-from openmetrics %s %s && rm -r %s'",
                        scratch_file("timed", timed), scratch_path("tsdb"), scratch_path("tsdb")));
    assert_true(g_str_has_suffix(text, "\n# EOF\n"));
    return text;
}

struct family {
    unsigned count;
    uint64_t sum;
};

/* No series may come twice. */
static struct family family_of(const char *text, const char *name)
{
    g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    struct family family = {0};

    for (char **line = lines; **line; line++) {
        char *space = strrchr(*line, ' ');

        *space = '\0';
        assert_true(**line == '#' || g_hash_table_add(seen, *line));
        if (g_str_has_prefix(*line, name) && (*line)[strlen(name)] == '{') {
            family.count++;
            family.sum += g_ascii_strtoull(space + 1, NULL, 10);
        }
    }
    return family;
}

static void a_process_and_its_categories_are_in_bytes(void)
{
    static const char *const lines[] = {
        "# TYPE nmtrace_process_malloc_bytes gauge\n# UNIT nmtrace_process_malloc_bytes bytes\n",
        "\nnmtrace_process_malloc_bytes" SERVER "} 6316132\n",
        "\nnmtrace_process_malloc_peak_bytes" SERVER "} 9338880\n",
        "\nnmtrace_process_exact" SERVER "} 1\n",
        "\nnmtrace_process_lost_stacks_total" SERVER "} 5\n",
        "\nnmtrace_category_reserved_bytes" SERVER ",category=\"Thread\"} 8392704\n",
        "\nnmtrace_category_allocation_bytes_count" SERVER ",category=\"SQLite\"} 9000\n",
        "\nnmtrace_category_allocation_bytes_sum" SERVER ",category=\"SQLite\"} 10238976\n",
        "\nnmtrace_trace_info{level=\"detail\",host=\"example\",kernel=\"6.1.0\"} 1\n",
        "\nnmtrace_trace_duration_seconds 30\n"};
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    const char *text = checked(sample);

    FOR_EACH (line, lines)
        assert_contains(text, *line);
}

static void what_was_not_measured_has_no_series(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    sample_set_level(sample, NMT_LEVEL_PAGES);
    sample_process(sample)->total.malloc = (struct nmt_malloc_usage){0};
    sample_process(sample)->kernel.known = false;
    const char *text = checked(sample);
    assert_lacks(text, "_malloc_");
    assert_lacks(text, "_resident_");
    assert_contains(text, "nmtrace_process_committed_bytes" SERVER "} 8388608\n");
}

static void hostile_names_stay_one_label_and_equal_ones_add_up(void)
{
    AUTO_SNAPSHOT *hostile = sample_snapshot(HOSTILE);

    hostile->is_system = true;
    const char *text = checked(hostile);
    assert_contains(
        text, ",category=\"#</script>\\\"';\\\\ {a=\\\"b\\\"}\\\\x0a\\\\x1b[2J\\\\u202e\\\\u202c"
              "\xf0\x9f\x90\x98 12\"} 6316132\n");
    assert_int_equal(family_of(text, "nmtrace_category_malloc_peak_bytes").count, 0);
}

static void only_the_latest_holder_of_a_pid_is_shown(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);

    sample_process(sample)->exited = true;
    add_sample_process(sample, 7, "gone")->exited = true;
    add_sample_process(sample, 4242, "after-exec")->began = NMT_SECOND;
    const char *text = checked(sample);
    assert_int_equal(family_of(text, "nmtrace_process_exited").count, 1);
    assert_contains(text, "nmtrace_process_exited{pid=\"4242\",comm=\"after-exec\"} 0\n");
    assert_contains(text, "nmtrace_trace_processes_left_out 2\n");
}

/* Returns the malloc bytes that it added. */
static uint64_t add_crowd(struct nmt_snapshot *snapshot, unsigned count)
{
    uint64_t added = 0;

    for (unsigned pid = 1; pid <= count; pid++) {
        struct nmt_process_info *process = add_sample_process(snapshot, pid, formatted("p%u", pid));
        struct nmt_exits_info exits = {.comm = process->comm, .count = 2, .oom_kills = pid == 1};

        for (uint64_t more = random_below(60); more; more--) {
            uint64_t bytes = random_below(NMT_GIB);
            struct nmt_category_info category = {
                formatted("c%d", (int)random_below(100)),
                {.resident = bytes, {bytes, 1, bytes, 1, 1, bytes}, {0}},
                0};

            g_array_append_val(process->categories, category);
            nmt_usage_add(&process->total, &category.usage, +1);
        }
        process->kernel.cgroup = formatted("/slice/%u", pid);
        process->kernel.pss = 10;
        g_array_append_val(snapshot->exits, exits);
        added += process->total.malloc.bytes;
    }
    return added;
}

static void a_busy_system_has_few_series_that_still_add_up(void)
{
    FOR_ROUNDS (4) {
        AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
        unsigned count = 51 + random_below(100);
        uint64_t total = SAMPLE_MALLOC + add_crowd(sample, count);

        sample->is_system = true;
        const char *text = checked(sample);
        struct family processes = family_of(text, "nmtrace_process_malloc_bytes");
        struct family categories = family_of(text, "nmtrace_category_malloc_bytes");
        struct family cgroups = family_of(text, "nmtrace_cgroup_proportional_bytes");
        assert_true(processes.count == 51 && processes.sum == total);
        assert_true(categories.count <= 51 * 33 && categories.sum == total);
        assert_true(cgroups.count == 51 && cgroups.sum == 10 * count);
        assert_lacks(text, "_peak_bytes{pid=\"(other)\"");
        assert_lacks(text, "_count{pid=\"(other)\"");
        assert_contains(text, formatted("\nnmtrace_system_exits_total %u\n", 2 * count));
        assert_contains(text, "\nnmtrace_command_oom_kills_total{comm=\"p1\"} 1\n");
    }
}

static struct nmt_cgroup_info *add_cgroup(struct nmt_snapshot *snapshot, const char *path,
                                          uint64_t usage, uint64_t limit)
{
    struct nmt_cgroup_info *cgroup = nmt_schema_append(&nmt_cgroup_schema, snapshot->cgroups);

    cgroup->path = path;
    cgroup->version = 2;
    cgroup->usage = usage;
    cgroup->limit = limit;
    cgroup->headroom = limit ? limit - usage : 0;
    return cgroup;
}

static void small_cgroups_near_their_limits_have_series_among_many_large_ones(void)
{
    AUTO_SNAPSHOT *sample = sample_snapshot(NULL);
    struct nmt_cgroup_info *filling = add_cgroup(sample, "/filling", NMT_MIB, 61 * NMT_MIB);

    filling->is_filling = true;
    filling->firm_growth = NMT_MIB;
    add_cgroup(sample, "/full", 9 * NMT_MIB, 10 * NMT_MIB);
    add_cgroup(sample, "/unlimited", 20 * NMT_MIB, 0);
    for (unsigned i = 0; i < 150; i++)
        add_cgroup(sample, formatted("/large/%u", i), NMT_GIB + i, 2 * NMT_GIB);
    const char *text = checked(sample);
    assert_contains(text, "\nnmtrace_cgroup_time_to_limit_seconds{cgroup=\"/filling\"} 60\n");
    assert_contains(text, "\nnmtrace_cgroup_headroom_bytes{cgroup=\"/full\"} 1048576\n");
    assert_contains(text, "\nnmtrace_cgroup_headroom_bytes{cgroup=\"/large/149\"}");
    assert_int_equal(family_of(text, "nmtrace_cgroup_reclaimable_bytes").count, 100);
}

int main(void)
{
    return RUN_TESTS(a_process_and_its_categories_are_in_bytes, what_was_not_measured_has_no_series,
                     hostile_names_stay_one_label_and_equal_ones_add_up,
                     only_the_latest_holder_of_a_pid_is_shown,
                     a_busy_system_has_few_series_that_still_add_up,
                     small_cgroups_near_their_limits_have_series_among_many_large_ones);
}
