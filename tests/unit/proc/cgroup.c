#include "proc/cgroup.h"

#include "unit.h"

static void usage_and_the_tightest_limit_are_read_from_either_version(void)
{
    static const char *const files[][2] = {
        {"mount/app/memory.max", "1000\n"},
        {"mount/app/web/memory.max", "max\n"},
        {"mount/app/web/a:b/memory.max", "5000\n"},
        {"mount/app/web/a:b/memory.current", "700\n"},
        {"mount/..free/memory.max", "max\n"},
        {"mount/..free/memory.current", "20\n"},
        {"mount/memory/memory.limit_in_bytes", "9223372036854771712\n"},
        {"mount/memory/memory.usage_in_bytes", "9000\n"},
        {"mount/memory/job/memory.limit_in_bytes", "4096\n"},
        {"mount/memory/job/memory.usage_in_bytes", "300\n"},
        {"outside/memory.current", "1\n"}};
    static const struct {
        const char *membership, *path;
        uint64_t usage, limit;
    } cases[] = {
        {"0::/app/web/a:b\n", "/app/web/a:b", 700, 1000},
        {"0::/..free\n", "/..free", 20, 0},
        {"5:cpu,cpuacct:/\n4:memory:/job\n0::/\n", "/job", 300, 4096},
        {"0::/unified\n4:blkio,memory:/\n", "/", 9000, 0},
        {"9:name=memory-hogs:/\n4:memory:/job\n", "/job", 300, 4096},
        {"0::/../outside\n", NULL, 0, 0},
        {"0::/missing\n", NULL, 0, 0},
        {"nonsense", NULL, 0, 0},
        {NULL, NULL, 0, 0},
    };

    FOR_EACH (file, files)
        scratch_file((*file)[0], (*file)[1]);
    FOR_EACH (row, cases) {
        struct nmt_cgroup cgroup = nmt_cgroup_read(scratch_path("mount"), row->membership);

        assert_string_equal(or_none(freed_later(cgroup.path)), or_none(row->path));
        assert_int_equal(cgroup.usage, row->usage);
        assert_int_equal(cgroup.limit, row->limit);
    }
}

int main(void)
{
    return RUN_TESTS(usage_and_the_tightest_limit_are_read_from_either_version);
}
