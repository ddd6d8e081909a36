#include "snapshot/diff.h"

#include "sample.h"

static const struct nmt_process_diff *process_diff(const struct nmt_diff *diff, guint index)
{
    assert_in_range(index + 1, 1, diff->processes->len);
    return &g_array_index(diff->processes, struct nmt_process_diff, index);
}

static void load_elsewhere(struct nmt_process_info *process)
{
    process->pid++;
    for (guint i = 0; i < process->modules->len; i++)
        g_array_index(process->modules, struct nmt_module_info, i).bias += NMT_GIB;
    for (guint i = 0; i < process->frames->len; i++) {
        struct nmt_frame_info *frame = &g_array_index(process->frames, struct nmt_frame_info, i);

        frame->address += frame->module_ref ? NMT_GIB : 0;
    }
}

static void sites_match_across_runs_and_those_that_changed_are_listed(void)
{
    AUTO_SNAPSHOT *old = sample_snapshot(NULL);
    AUTO_SNAPSHOT *new = later_sample_snapshot();

    load_elsewhere(sample_process(new));
    struct nmt_diff *diff = nmt_diff_new(old, new);
    const GArray *sites = process_diff(diff, 0)->sites;
    const struct nmt_change *changes = (const void *)sites->data;
    assert_int_equal(process_diff(diff, 0)->categories->len, SAMPLE_ROW_COUNT);
    assert_int_equal(sites->len, 2);
    assert_ptr_equal(changes[0].site, sample_site(new, SAMPLE_SQLITE));
    assert_int_equal(changes[0].usage[NMT_OLD].malloc.bytes, KB(5140));
    assert_int_equal(changes[0].usage[NMT_NEW].malloc.bytes, KB(5151));
    assert_ptr_equal(changes[1].site, sample_site(old, SAMPLE_CACHE));
    assert_int_equal(changes[1].usage[NMT_NEW].malloc.bytes, 0);
    nmt_diff_free(diff);
}

static struct nmt_process_info *add_process(struct nmt_snapshot *snapshot, uint32_t pid,
                                            const char *comm)
{
    struct nmt_process_info *process = nmt_process_info_new();

    process->pid = pid;
    process->comm = comm;
    g_ptr_array_add(snapshot->processes, process);
    return process;
}

static void processes_match_by_pid_and_name_and_then_by_name(void)
{
    AUTO_SNAPSHOT *old = nmt_snapshot_new();
    AUTO_SNAPSHOT *new = nmt_snapshot_new();
    const struct nmt_process_info *same = add_process(old, 1, "worker");
    const struct nmt_process_info *restarted = add_process(old, 2, "worker");
    const struct nmt_process_info *gone = add_process(old, 3, "cron");

    add_process(new, 9, "worker");
    add_process(new, 1, "worker");
    add_process(new, 3, "shell");
    struct nmt_diff *diff = nmt_diff_new(old, new);
    const struct nmt_process_info *const partners[] = {restarted, same, NULL, gone};
    FOR_EACH (partner, partners)
        assert_ptr_equal(process_diff(diff, partner - partners)->sides[NMT_OLD], *partner);
    assert_null(process_diff(diff, 3)->sides[NMT_NEW]);
    nmt_diff_free(diff);
}

static void snapshots_that_do_not_compare_are_warned_of(void)
{
    AUTO_SNAPSHOT *old = sample_snapshot(NULL);
    AUTO_SNAPSHOT *new = sample_snapshot(NULL);

    sample_process(new)->has_start = true;
    new->time += 29 * G_TIME_SPAN_SECOND;
    assert_lacks(freed_later(render(AS_TEXT, old, new, DETAIL_AT(1))), "two traces");
    new->time += 2 * G_TIME_SPAN_SECOND;
    assert_contains(freed_later(render(AS_TEXT, old, new, DETAIL_AT(1))), "two traces");
    sample_set_level(new, NMT_LEVEL_PAGES);
    assert_contains(freed_later(render(AS_TEXT, old, new, DETAIL_AT(1))), "detail, then pages");
}

static void run_as(struct nmt_process_info *process, const char *comm, const char *executable)
{
    const struct nmt_region_info files[] = {{.kind = NMT_MAPPING_ELF, .path = "/lib/libc.so.6"},
                                            {.kind = NMT_MAPPING_ELF, .path = executable}};

    process->comm = comm;
    g_array_prepend_vals(process->regions, files, G_N_ELEMENTS(files));
}

static void different_programs_are_warned_of(void)
{
    static const struct {
        uint32_t pid;
        const char *comm, *executable;
        bool warns;
    } cases[] = {{1, "job", "/build-2/python", false},
                 {1, "job", "/bin/python (deleted)", false},
                 {4242, "renamed", "/bin/python", false},
                 {1, "job", NULL, false},
                 {4242, "job", "/bin/ruby", true},
                 {1, "other-job", "/bin/python", true},
                 {1, "other-job", NULL, true}};

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *old = sample_snapshot(NULL);
        AUTO_SNAPSHOT *new = sample_snapshot(NULL);

        run_as(sample_process(old), "job", "/bin/python");
        run_as(sample_process(new), row->comm, row->executable);
        sample_process(new)->pid = row->pid;
        unit_check_text(freed_later(render(AS_TEXT, old, new, DETAIL_AT(1))), "different programs",
                        row->warns, __FILE__, __LINE__);
    }
}

int main(void)
{
    return RUN_TESTS(sites_match_across_runs_and_those_that_changed_are_listed,
                     processes_match_by_pid_and_name_and_then_by_name,
                     snapshots_that_do_not_compare_are_warned_of, different_programs_are_warned_of);
}
