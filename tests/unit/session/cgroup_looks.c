#include "session/cgroup_looks.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "unit.h"

/* Under ASan, this also shows that a look leaks nothing. */
static void a_look_finds_what_this_process_holds(void)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    NMT_AUTOCLOSE int file = memfd_create("held", 0);
    NMT_AUTOCLOSE int copy = dup(file);
    pid_t self = getpid();
    int pair[2] = {-1, -1};

    assert_true(copy >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    assert_int_equal(pwrite(file, "x", 1, NMT_GIB) + write(pair[0], "x", 1), 2);
    scratch_file("mount/idle/memory.current", "4096\n");
    scratch_file("mount/idle/memory.stat", "file 4096\n");
    g_ptr_array_add(paths, "idle/");
    g_ptr_array_add(paths, "gone");
    g_array_append_val(pids, self);

    struct nmt_cgroup_looks *looks = nmt_cgroup_looks_new(scratch_path("mount"), paths, true);
    /* The last look is without the process, whose ledger then stays. */
    for (int look = 0; look < 3; g_array_set_size(pids, ++look < 2)) {
        struct nmt_snapshot *found = nmt_cgroup_looks_take(looks, pids, 0);
        const struct nmt_cgroup_info *idle = nmt_cgroup_find(found->cgroups, "/idle");
        const struct nmt_cgroup_info *gone = nmt_cgroup_find(found->cgroups, "/gone");
        const GArray *holdings = nmt_cgroup_find(found->cgroups, NULL)->holdings;
        uint64_t files = 0;

        assert_int_equal(idle->usage, 4096);
        assert_contains(g_array_index(idle->warnings, const char *, 0), "no process");
        assert_contains(g_array_index(gone->warnings, const char *, 0), "does not exist");
        for (guint i = 0; i < holdings->len; i++) {
            const struct nmt_charge *holding = nmt_charge_at(holdings, i);

            if (g_str_equal(holding->name, "/memfd:held") && holding->bytes < NMT_GIB)
                files += holding->count;
        }
        assert_int_equal(files, 1);
        nmt_snapshot_free(found);
    }
    nmt_cgroup_looks_free(looks);
    close(pair[0]);
    close(pair[1]);
}

int main(void)
{
    return RUN_TESTS(a_look_finds_what_this_process_holds);
}
