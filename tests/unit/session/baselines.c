#include "session/baselines.h"

#include "sample.h"

#define PID 4242

static void the_latest_that_covers_a_process_is_used(void)
{
    struct nmt_baselines baselines = {0};
    AUTO_SNAPSHOT *all = sample_snapshot(NULL);
    AUTO_SNAPSHOT *one = sample_snapshot(NULL);

    nmt_baselines_add(&baselines, PID, one);
    assert_null(nmt_baselines_find(&baselines, 0));
    assert_null(nmt_baselines_find(&baselines, 7));
    nmt_baselines_add(&baselines, 0, all);
    AUTO_SNAPSHOT *replaced = nmt_baselines_find(&baselines, PID);
    nmt_baselines_add(&baselines, PID, one);
    AUTO_SNAPSHOT *own = nmt_baselines_find(&baselines, PID);
    AUTO_SNAPSHOT *shared = nmt_baselines_find(&baselines, 7);
    assert_ptr_equal(replaced, all);
    assert_ptr_equal(own, one);
    assert_ptr_equal(shared, all);
    nmt_baselines_clear(&baselines);
}

static void an_exited_process_is_compared_only_with_itself(void)
{
    static const struct {
        bool had_exited;
        uint64_t began_now;
        guint processes;
    } cases[] = {{false, 0, 1}, {false, 5, 1}, {true, 0, 1}, {true, 5, 0}};

    FOR_EACH (row, cases) {
        AUTO_SNAPSHOT *then = sample_snapshot(NULL);
        AUTO_SNAPSHOT *now = sample_snapshot(NULL);

        sample_process(then)->exited = row->had_exited;
        sample_process(now)->began = row->began_now;
        AUTO_SNAPSHOT *part = nmt_baseline_narrow(then, PID, now);
        assert_int_equal(part->processes->len, row->processes);
        assert_int_equal(part->figures, then->figures);
    }
}

int main(void)
{
    return RUN_TESTS(the_latest_that_covers_a_process_is_used,
                     an_exited_process_is_compared_only_with_itself);
}
