#include "core/exits.h"

#include "unit.h"

static void the_history_is_bounded_counts_all_and_keeps_the_notable(void)
{
    struct nmt_snapshot *snapshot = nmt_snapshot_new();
    struct nmt_exits exits;
    uint64_t counted = 0;

    nmt_exits_init(&exits, 10);
    for (uint32_t pid = 1; pid <= 2000; pid++) {
        struct nmt_process_info *process = nmt_process_info_new();

        process->pid = pid;
        process->comm = nmt_snapshot_string(process->strings, formatted("name %u", pid));
        process->oom_killed = pid == 7;
        process->grown = pid == 99 ? NMT_GIB : random_below(NMT_MIB);
        assert_int_equal(nmt_exits_add(&exits, process, pid), pid <= 10);
    }
    assert_int_equal(exits.kept->len, 10);
    assert_int_equal(((const struct nmt_process_info *)exits.kept->pdata[0])->pid, 7);
    assert_int_equal(((const struct nmt_process_info *)exits.kept->pdata[1])->pid, 99);
    assert_int_equal(((const struct nmt_process_info *)exits.kept->pdata[9])->pid, 2000);

    nmt_exits_summarise(&exits, snapshot);
    for (guint i = 0; i < snapshot->exits->len; i++)
        counted += g_array_index(snapshot->exits, struct nmt_exits_info, i).count;
    assert_int_equal(counted, 2000);
    assert_int_equal(snapshot->exits->len, 501);
    assert_string_equal(g_array_index(snapshot->exits, struct nmt_exits_info, 0).comm,
                        "(other names)");
    nmt_exits_clear(&exits);
    nmt_snapshot_free(snapshot);
}

int main(void)
{
    return RUN_TESTS(the_history_is_bounded_counts_all_and_keeps_the_notable);
}
