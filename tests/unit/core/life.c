/* The lives of processes, on a scripted source. */
#include "core/life.h"

#include <signal.h>
#include <sys/wait.h>

#include "core/freeze.h"
#include "source/scripted/scripted.h"
#include "unit.h"

#define PARENT 100
#define CHILD 200
#define OTHER 300

static struct {
    struct nmt_scripted_source *script;
    struct nmt_context context;
    struct nmt_targets targets;
} trace;

static bool on_event(G_GNUC_UNUSED void *data, const struct nmt_event *event, size_t size)
{
    nmt_life_handle(&trace.targets, event, size);
    return true;
}

static void settle_but_for(pid_t slow_pid)
{
    trace.script->source.poll(&trace.script->source, on_event, NULL);
    nmt_scripted_run_jobs(trace.script, slow_pid);
}

static void settle(void)
{
    settle_but_for(0);
}

static void attach(pid_t pid, const char *name)
{
    nmt_scripted_start(trace.script, pid, name, 16);
    struct nmt_handle *handle = trace.script->source.open(&trace.script->source, pid, NULL);

    assert_true(nmt_life_add(&trace.targets, handle, false, NULL));
    nmt_handle_unref(handle);
}

static void begin(void)
{
    struct nmt_trace_options options = NMT_DEFAULT_TRACE_OPTIONS;

    options.follow = true;
    trace.script = nmt_scripted_new();
    nmt_context_init(&trace.context, &options, nmt_clock_now());
    nmt_life_init(&trace.targets, &trace.context, &trace.script->source, &trace.script->scheduler);
    attach(PARENT, "server");
    settle();
}

static void end(void)
{
    nmt_scripted_free(trace.script);
    nmt_life_clear(&trace.targets);
    nmt_context_clear(&trace.context);
}

static void send_event(pid_t pid, struct nmt_event event)
{
    event.pid = event.tid = (uint32_t)pid;
    event.entered = event.time = nmt_clock_now();
    nmt_scripted_send(trace.script, &event);
}

#define SEND(pid, name, ...)                                                                       \
    send_event(pid, (struct nmt_event){.type = NMT_EVENT_##name, __VA_ARGS__})

static uint64_t address_of(unsigned block)
{
    return NMT_SCRIPTED_BASE + block * 1024;
}

static void allocate(pid_t pid, unsigned block, uint64_t size)
{
    SEND(pid, ALLOC, .address = address_of(block), .size = size);
}

static void do_fork(pid_t parent, pid_t child)
{
    nmt_scripted_start(trace.script, child, "server", 16);
    SEND(parent, FORK, .detail = (uint32_t)child);
}

static void do_exec(pid_t pid, const char *name, uint16_t flags)
{
    nmt_scripted_start(trace.script, pid, name, 4);
    SEND(pid, EXEC, .flags = flags);
}

static void do_exit(pid_t pid, int status, uint16_t flags)
{
    nmt_scripted_end(trace.script, pid);
    SEND(pid, EXIT, .detail = (uint32_t)status, .flags = flags);
}

static struct nmt_process *live(pid_t pid)
{
    assert_non_null(nmt_targets_find(&trace.targets, pid));
    return nmt_targets_find(&trace.targets, pid)->process;
}

static uint64_t bytes_of(pid_t pid)
{
    return live(pid)->account->total.malloc.bytes;
}

static const struct nmt_process_info *exited(guint index)
{
    assert_in_range(index + 1, 1, trace.targets.exits.kept->len);
    return trace.targets.exits.kept->pdata[index];
}

static void what_was_there_at_the_attach_is_read_before_any_event_counts(void)
{
    begin();
    attach(OTHER, "late");
    allocate(OTHER, 0, 100);
    settle_but_for(OTHER);
    assert_int_equal(bytes_of(OTHER), 0);
    settle();

    struct nmt_process_info *info = nmt_freeze_process(live(OTHER), nmt_clock_now());
    assert_string_equal(info->comm, "late");
    assert_int_equal(info->total.resident, PAGES(16));
    assert_int_equal(info->total.malloc.bytes, 100);
    nmt_process_info_unref(info);
    end();
}

static void a_child_has_its_parents_blocks_as_they_were_at_the_fork(void)
{
    begin();
    allocate(PARENT, 0, 100);
    allocate(PARENT, 1, 20);
    do_fork(PARENT, CHILD);
    SEND(PARENT, FREE, .address = address_of(0));
    SEND(CHILD, FREE, .address = address_of(1));
    allocate(CHILD, 2, 3);
    settle();
    assert_int_equal(bytes_of(PARENT), 20);
    assert_int_equal(bytes_of(CHILD), 103);
    end();
}

static void a_vfork_child_has_no_tables_until_it_execs(void)
{
    begin();
    allocate(PARENT, 0, 100);
    SEND(PARENT, FORK, .detail = CHILD, .flags = NMT_FLAG_SHARES_MEMORY);
    SEND(PARENT, FORK, .detail = OTHER, .flags = NMT_FLAG_SHARES_MEMORY);
    do_exit(OTHER, 0, 0);
    do_exec(CHILD, "ls", 0);
    allocate(CHILD, 0, 7);
    settle();
    assert_int_equal(bytes_of(CHILD), 7);
    assert_null(nmt_targets_find(&trace.targets, OTHER));
    assert_int_equal(trace.targets.exits.kept->len, 0);
    end();
}

static void exec_begins_new_tables_and_only_that_process_waits(void)
{
    begin();
    allocate(PARENT, 0, 100);
    do_fork(PARENT, CHILD);
    settle();
    do_exec(CHILD, "worker", NMT_FLAG_HELD);
    allocate(CHILD, 1, 5);
    allocate(PARENT, 1, 20);
    settle_but_for(CHILD);
    assert_int_equal(bytes_of(PARENT), 120);
    assert_int_equal(trace.script->continued->len, 0);
    settle();
    assert_int_equal(bytes_of(CHILD), 5);
    assert_string_equal(live(CHILD)->comm, "worker");
    assert_int_equal(trace.script->continued->len, 1);
    assert_int_equal(trace.targets.backlog.bytes, 0);
    end();
}

static void a_child_waits_for_a_fork_that_waits(void)
{
    begin();
    do_exec(PARENT, "new", 0);
    allocate(PARENT, 0, 100);
    do_fork(PARENT, CHILD);
    allocate(CHILD, 1, 1);
    settle_but_for(PARENT);
    assert_null(nmt_targets_find(&trace.targets, CHILD));
    settle();
    assert_int_equal(bytes_of(CHILD), 101);
    assert_contains(live(PARENT)->warnings->pdata[0], "it called exec");
    end();
}

static void a_reading_that_hangs_costs_exactness_and_no_event(void)
{
    begin();
    do_exec(PARENT, "stuck", NMT_FLAG_HELD);
    allocate(PARENT, 0, 100);
    settle_but_for(PARENT);
    assert_true(nmt_scripted_expire_job(trace.script));
    settle();
    assert_int_equal(bytes_of(PARENT), 100);
    assert_true(live(PARENT)->inexact);
    assert_contains(live(PARENT)->warnings->pdata[1], "hung");
    assert_int_equal(trace.script->continued->len, 1);
    end();
}

static void probes_that_hang_do_not_keep_an_exit_waiting(void)
{
    begin();
    do_fork(PARENT, CHILD);
    do_exit(CHILD, 0, 0);
    settle_but_for(CHILD);
    assert_int_equal(trace.targets.live->len, 2);
    assert_true(nmt_scripted_expire_job(trace.script));
    assert_int_equal(trace.targets.live->len, 1);
    settle();
    assert_false(exited(0)->exact);
    end();
}

static void an_exit_keeps_the_tables_and_then_raises_its_alarm(void)
{
    static const struct {
        int status;
        uint16_t flags;
        enum nmt_alarm_cause cause;
        const char *warning;
    } cases[] = {{W_EXITCODE(3, 0), 0, NMT_ALARM_EXIT, "exited with status 3"},
                 {SIGSEGV, 0, NMT_ALARM_CRASH, "killed by signal 11"},
                 {SIGKILL, NMT_FLAG_OOM_KILLED, NMT_ALARM_OOM_KILL, "OOM killer"}};

    FOR_EACH (row, cases) {
        begin();
        allocate(PARENT, 0, 100);
        do_exit(PARENT, row->status, row->flags);
        settle_but_for(PARENT);
        assert_int_equal(trace.targets.live->len + trace.targets.alarms.length, 0);
        settle();

        const struct nmt_process_info *info = trace.targets.first_exited;
        assert_true(info->exited);
        assert_int_equal(info->oom_killed, row->cause == NMT_ALARM_OOM_KILL);
        assert_int_equal(info->total.malloc.bytes, 100);
        assert_contains(g_array_index(info->warnings, const char *, 0), row->warning);
        assert_int_equal(((struct nmt_alarm *)trace.targets.alarms.head->data)->cause, row->cause);
        end();
    }
}

static void a_reused_pid_is_another_process_even_if_the_exit_was_lost(void)
{
    for (int is_lost = 0; is_lost <= 1; is_lost++) {
        begin();
        do_fork(PARENT, CHILD);
        allocate(CHILD, 0, 100);
        if (!is_lost)
            do_exit(CHILD, 0, 0);
        allocate(PARENT, 1, 20);
        do_fork(PARENT, CHILD);
        allocate(CHILD, 2, 3);
        settle();
        assert_int_equal(exited(0)->total.malloc.bytes, 100);
        assert_int_equal(bytes_of(CHILD), 23);
        assert_true(g_hash_table_contains(trace.script->tracked, GINT_TO_POINTER(CHILD)));
        end();
    }
}

static void a_late_job_never_reads_the_next_owner_of_a_pid(void)
{
    begin();
    do_fork(PARENT, CHILD);
    settle();
    do_exec(CHILD, "first", 0);
    settle_but_for(CHILD);
    do_exit(CHILD, 0, 0);
    do_fork(PARENT, CHILD);
    do_exec(CHILD, "second", 0);
    settle();
    assert_false(exited(0)->exact || exited(0)->kernel.known);
    assert_string_not_equal(exited(0)->comm, "second");
    assert_string_equal(live(CHILD)->comm, "second");
    end();
}

static void the_child_of_a_process_that_is_not_traced_is_let_go(void)
{
    begin();
    do_fork(OTHER, CHILD);
    allocate(CHILD, 0, 100);
    settle();
    assert_int_equal(trace.targets.live->len, 1);
    assert_false(g_hash_table_contains(trace.script->tracked, GINT_TO_POINTER(CHILD)));
    end();
}

enum {
    MODEL_PIDS = 5,
    MODEL_BLOCKS = 8
};

struct model {
    bool is_alive[MODEL_PIDS];
    uint64_t sizes[MODEL_PIDS][MODEL_BLOCKS];
    unsigned exits;
};

static void act_at_random(struct model *model)
{
    unsigned actor = random_below(MODEL_PIDS);
    unsigned other = random_below(MODEL_PIDS);
    unsigned block = random_below(MODEL_BLOCKS);
    unsigned action = random_below(10);
    pid_t pid = PARENT + (pid_t)actor;

    if (!model->is_alive[actor])
        return;
    if (action <= 1 && !model->is_alive[other]) {
        do_fork(pid, PARENT + (pid_t)other);
        model->is_alive[other] = true;
        memcpy(model->sizes[other], model->sizes[actor], sizeof(model->sizes[actor]));
    } else if (action == 2) {
        do_exec(pid, "again", 0);
        memset(model->sizes[actor], 0, sizeof(model->sizes[actor]));
    } else if (action == 3 && actor) {
        do_exit(pid, 0, 0);
        model->is_alive[actor] = false;
        model->exits++;
    } else if (model->sizes[actor][block]) {
        SEND(pid, FREE, .address = address_of(block));
        model->sizes[actor][block] = 0;
    } else {
        allocate(pid, block, model->sizes[actor][block] = 1 + random_below(1000));
    }
}

static void however_slow_the_jobs_are_each_process_ends_up_with_its_own_blocks(void)
{
    FOR_ROUNDS (60) {
        struct model model = {.is_alive = {true}};

        begin();
        for (int step = 0; step < 300; step++) {
            act_at_random(&model);
            if (!random_below(8))
                settle_but_for(PARENT + (pid_t)random_below(MODEL_PIDS));
        }
        settle();
        for (unsigned i = 0; i < MODEL_PIDS; i++) {
            uint64_t expected = 0;

            for (unsigned block = 0; block < MODEL_BLOCKS; block++)
                expected += model.sizes[i][block];
            if (model.is_alive[i])
                assert_int_equal(bytes_of(PARENT + (pid_t)i), expected);
            else
                assert_null(nmt_targets_find(&trace.targets, PARENT + (pid_t)i));
        }
        assert_int_equal(trace.targets.exits.kept->len, model.exits);
        assert_int_equal(trace.targets.backlog.queue_count, 0);
        end();
    }
}

static void past_its_limit_the_backlog_counts_what_it_loses_and_keeps_the_exit(void)
{
    begin();
    trace.targets.backlog.limit = 80 * sizeof(struct nmt_event);
    do_exec(PARENT, "flood", 0);
    for (unsigned block = 0; block < 1000; block++)
        allocate(PARENT, block, 1);
    SEND(PARENT, EXIT, .detail = 0);
    settle_but_for(PARENT);
    assert_in_range(trace.targets.backlog.bytes, 1, trace.targets.backlog.limit);
    settle();
    assert_int_equal(trace.targets.first_exited->total.malloc.count, 70);
    assert_int_equal(trace.targets.first_exited->lost_events, 930);
    assert_false(trace.targets.first_exited->exact);
    end();
}

int main(void)
{
    return RUN_TESTS(what_was_there_at_the_attach_is_read_before_any_event_counts,
                     a_child_has_its_parents_blocks_as_they_were_at_the_fork,
                     a_vfork_child_has_no_tables_until_it_execs,
                     exec_begins_new_tables_and_only_that_process_waits,
                     a_child_waits_for_a_fork_that_waits,
                     a_reading_that_hangs_costs_exactness_and_no_event,
                     probes_that_hang_do_not_keep_an_exit_waiting,
                     an_exit_keeps_the_tables_and_then_raises_its_alarm,
                     a_reused_pid_is_another_process_even_if_the_exit_was_lost,
                     a_late_job_never_reads_the_next_owner_of_a_pid,
                     the_child_of_a_process_that_is_not_traced_is_let_go,
                     however_slow_the_jobs_are_each_process_ends_up_with_its_own_blocks,
                     past_its_limit_the_backlog_counts_what_it_loses_and_keeps_the_exit);
}
