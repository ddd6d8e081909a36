#include "core/cgroup_ledger.h"

#include "base/clock.h"
#include "diagnose/causes.h"
#include "diagnose/verdict.h"
#include "unit.h"

/* A snapshot of one process that is alone in its cgroup, after another look. */
static struct nmt_snapshot *look(struct nmt_cgroup_history *history, uint64_t second,
                                 struct nmt_charges charges, uint64_t in_memfds)
{
    struct nmt_snapshot *snapshot = nmt_snapshot_new();
    struct nmt_process_info *process = nmt_process_info_new();
    struct nmt_cgroup_info *cgroup = nmt_schema_append(&nmt_cgroup_schema, snapshot->cgroups);
    struct nmt_charge memfds = {.kind = NMT_CHARGE_MEMFD,
                                .name = "/memfd:frame",
                                .bytes = in_memfds,
                                .count = 2,
                                .pid = process->pid = 7,
                                .comm = "app",
                                .key = "frames"};

    process->kernel.cgroup = cgroup->path = "/app";
    g_ptr_array_add(snapshot->processes, process);
    cgroup->is_own = true;
    g_array_append_vals(cgroup->holdings, &memfds, in_memfds > 0);
    charges.version = 2;
    for (size_t kind = 0; kind < NMT_CHARGE_KIND_COUNT; kind++)
        charges.usage += charges.bytes[kind];
    charges.reclaimable = charges.bytes[NMT_CHARGE_CACHE];
    charges.headroom = nmt_excess(charges.limit, charges.usage - charges.reclaimable);
    nmt_cgroup_ledger_make(cgroup, &charges, history, second * NMT_SECOND, NMT_SECOND);
    return snapshot;
}

/* After 100 s at these rates, in MiB a second, under a limit of 1,000 MiB. */
static const char *verdict_on(uint64_t memfd_rate, uint64_t cache_rate, uint64_t kernel_rate)
{
    struct nmt_cgroup_history *history = nmt_cgroup_history_new();
    char *verdict = NULL;

    for (uint64_t second = 0; second <= 100; second++) {
        uint64_t step = second * NMT_MIB;
        struct nmt_charges charges = {.bytes = {[NMT_CHARGE_SHARED] = step * memfd_rate,
                                                [NMT_CHARGE_CACHE] = step * cache_rate,
                                                [NMT_CHARGE_KERNEL] = step * kernel_rate},
                                      .limit = 1000 * NMT_MIB};
        struct nmt_snapshot *snapshot = look(history, second, charges, step * memfd_rate);
        GArray *causes = nmt_causes(snapshot, NULL);

        verdict = freed_later(nmt_verdict(snapshot, causes));
        g_array_unref(causes);
        nmt_snapshot_free(snapshot);
    }
    nmt_cgroup_history_free(history);
    return verdict;
}

static void what_cannot_be_taken_back_leads_and_sets_the_time_left(void)
{
    assert_string_equal(verdict_on(1, 8, 0),
                        "Growing: Process 7 (app) holds 100.0 MiB in 2 unmapped memfds "
                        "/memfd:frame, and that grows by 1.0 MiB a second. At this rate, cgroup "
                        "/app reaches its limit of 1000.0 MiB in about 15 minutes.");
    assert_contains(verdict_on(0, 1, 6), "Growing: Cgroup /app is charged for 600.0 MiB of other");
    assert_contains(verdict_on(0, 1, 6), "in about 67 s.");
}

static void a_filling_page_cache_is_no_trouble(void)
{
    assert_contains(verdict_on(0, 8, 0), "Largest: Cgroup /app is charged for 800.0 MiB of page");
    assert_lacks(verdict_on(0, 8, 0), "limit");
}

static void rows_add_up_whatever_is_held(void)
{
    struct nmt_cgroup_history *history = nmt_cgroup_history_new();
    uint64_t second = 0;

    FOR_ROUNDS (500) {
        struct nmt_charges charges = {.bytes = {[NMT_CHARGE_SHARED] = random_below(NMT_GIB),
                                                [NMT_CHARGE_PRIVATE] = random_below(NMT_GIB)}};
        struct nmt_snapshot *snapshot = look(history, second += random_below(3), charges,
                                             random_below(3) * random_below(NMT_GIB));
        const struct nmt_cgroup_info *cgroup = nmt_cgroup_at(snapshot->cgroups, 0);
        uint64_t sum = 0;

        for (guint i = 0; i < cgroup->rows->len; i++)
            sum += nmt_charge_at(cgroup->rows, i)->bytes;
        assert_int_equal(sum, cgroup->usage);
        nmt_snapshot_free(snapshot);
    }
    nmt_cgroup_history_free(history);
}

int main(void)
{
    return RUN_TESTS(what_cannot_be_taken_back_leads_and_sets_the_time_left,
                     a_filling_page_cache_is_no_trouble, rows_add_up_whatever_is_held);
}
