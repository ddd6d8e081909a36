#include "proc/charges.h"

#include <inttypes.h>

#include "unit.h"

static struct nmt_charges charges_of(const char *path)
{
    struct nmt_charges charges;
    uint64_t sum = 0;

    assert_true(nmt_charges_read(scratch_path("mount"), path, &charges, NULL));
    for (size_t kind = 0; kind < NMT_CHARGE_KIND_COUNT; kind++)
        sum += charges.bytes[kind];
    assert_int_equal(sum, charges.usage);
    assert_true(charges.reclaimable <= charges.usage);
    return charges;
}

static void version_2_is_split_and_shares_its_parents_limit(void)
{
    static const uint64_t expected[NMT_CHARGE_KIND_COUNT] = {
        [NMT_CHARGE_UNNAMED] = 10,      [NMT_CHARGE_PRIVATE] = 420,
        [NMT_CHARGE_LAZILY_FREED] = 80, [NMT_CHARGE_SHARED] = 100,
        [NMT_CHARGE_CACHE] = 170,       [NMT_CHARGE_DIRTY] = 30,
        [NMT_CHARGE_SOCKETS] = 90,      [NMT_CHARGE_PAGE_TABLES] = 40,
        [NMT_CHARGE_KERNEL_STACKS] = 5, [NMT_CHARGE_KERNEL_CACHE] = 20,
        [NMT_CHARGE_KERNEL] = 35};

    scratch_file("mount/pod/app/memory.stat",
                 "anon 500\nfile 300\nkernel 100\nkernel_stack 5\npagetables 40\nsock 90\n"
                 "shmem 100\nfile_dirty 20\nfile_writeback 10\ninactive_file 180\n"
                 "active_file 100\nslab_reclaimable 20\n");
    scratch_file("mount/pod/app/memory.current", "1000\n");
    scratch_file("mount/pod/app/memory.max", "2000\n");
    scratch_file("mount/pod/app/memory.events", "low 0\noom 3\noom_kill 2\n");
    scratch_file("mount/pod/memory.stat", "anon 2600\nfile 300\nactive_file 300\n");
    scratch_file("mount/pod/memory.current", "2900\n");
    scratch_file("mount/pod/memory.max", "3000\n");

    struct nmt_charges charges = charges_of("/pod/app");
    assert_memory_equal(charges.bytes, expected, sizeof(expected));
    assert_int_equal(charges.reclaimable, 300);
    assert_int_equal(charges.limit, 2000);
    assert_int_equal(charges.headroom, 400);
    assert_int_equal(charges.oom_kills, 2);
}

static void version_1_counts_the_groups_below(void)
{
    scratch_file("mount/memory/memory.usage_in_bytes", "9000\n");
    scratch_file("mount/memory/job/memory.usage_in_bytes", "1000\n");
    scratch_file("mount/memory/job/memory.kmem.usage_in_bytes", "100\n");
    scratch_file("mount/memory/job/memory.limit_in_bytes", "9223372036854771712\n");
    scratch_file("mount/memory/job/memory.stat", "cache 1\nrss 1\ntotal_cache 300\ntotal_rss 600\n"
                                                 "total_shmem 50\ntotal_active_file 250\n");
    scratch_file("mount/memory/job/cgroup.procs", "30\n");
    scratch_file("mount/memory/job/step/cgroup.procs", "7\n41\n");

    struct nmt_charges charges = charges_of("/job");
    g_autoptr(GArray) members = nmt_charges_members(scratch_path("mount"), "/job");
    assert_int_equal(charges.bytes[NMT_CHARGE_PRIVATE], 600);
    assert_int_equal(charges.bytes[NMT_CHARGE_CACHE], 250);
    assert_int_equal(charges.bytes[NMT_CHARGE_KERNEL], 100);
    assert_int_equal(charges.limit, 0);
    assert_int_equal(members->len, 3);
    assert_memory_equal(members->data, ((pid_t[]){7, 30, 41}), 3 * sizeof(pid_t));
    assert_string_equal(
        freed_later(nmt_charges_path(scratch_path("mount"), scratch_path("mount/memory/job/"))),
        "/job");
}

static void what_cannot_be_read_says_why(void)
{
    static const char *const cases[][2] = {
        {"/gone", "does not exist"}, {"/bare", "no memory controller"}, {"/", "is the root"}};
    static const char *const paths[][2] = {
        {"a/b/", "/a/b"}, {"//a//b", "/a/b"}, {"/../../etc", "/etc"}, {"", "/"}};
    struct nmt_charges charges;

    scratch_file("mount/bare/cgroup.procs", "");
    scratch_file("mount/memory.stat", "anon 1\n");
    FOR_EACH (row, cases) {
        g_autoptr(GError) error = NULL;

        assert_false(nmt_charges_read(scratch_path("mount"), (*row)[0], &charges, &error));
        assert_contains(error->message, (*row)[1]);
    }
    FOR_EACH (row, paths)
        assert_string_equal(freed_later(nmt_charges_path(scratch_path("mount"), (*row)[0])),
                            (*row)[1]);
}

static void any_figures_add_up(void)
{
    static const char *const names[] = {
        "anon",       "file",        "kernel",     "sock",       "shmem",
        "file_dirty", "active_file", "swapcached", "pagetables", "slab_reclaimable"};

    FOR_ROUNDS (100) {
        g_autoptr(GString) stat = g_string_new(NULL);

        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            g_string_append_printf(stat, "%s %" PRIu64 "\n", names[i],
                                   random_below(8) ? random_below(NMT_GIB) : random_extreme());
        scratch_file("mount/a/memory.stat", stat->str);
        scratch_file("mount/a/memory.current", formatted("%" PRIu64, random_below(8 * NMT_GIB)));
        charges_of("/a");
    }
}

int main(void)
{
    return RUN_TESTS(version_2_is_split_and_shares_its_parents_limit,
                     version_1_counts_the_groups_below, what_cannot_be_read_says_why,
                     any_figures_add_up);
}
