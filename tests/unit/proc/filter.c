#include "proc/filter.h"

#include <fcntl.h>

#include "base/files.h"
#include "unit.h"

static void values_as_people_type_them(void)
{
    static const struct {
        bool (*add)(struct nmt_filter *filter, const char *text, GError **error);
        const char *text;
        bool matches;
    } rows[] = {{nmt_filter_add_comms, "systemd-journal", true},
                {nmt_filter_add_comms, "systemd-journald", true},
                {nmt_filter_add_comms, " redis , system*\r", true},
                {nmt_filter_add_comms, "systemd", false},
                {nmt_filter_add_cgroups, "/system.slice/db.service", true},
                {nmt_filter_add_cgroups, "system.slice/", true},
                {nmt_filter_add_cgroups, "/sys/fs/cgroup//system.slice", true},
                {nmt_filter_add_cgroups, "/sys/fs/cgroup/memory/docker", true},
                {nmt_filter_add_cgroups, "/", true},
                {nmt_filter_add_cgroups, "/system.slice/db", false},
                {nmt_filter_add_users, "1000", true},
                {nmt_filter_add_users, "7, root", true},
                {nmt_filter_add_users, "100", false}};

    scratch_file("comm", "systemd-journal\n");
    scratch_file("cgroup", "4:memory:/docker/abc\n0::/system.slice/db.service\n");
    scratch_file("status", "Name:\tx\nUid:\t1000\t0\t100\t100\n");
    NMT_AUTOCLOSE int directory = open(scratch_path("."), O_PATH);
    FOR_EACH (row, rows) {
        struct nmt_filter filter = {0};

        assert_true(row->add(&filter, row->text, NULL));
        assert_int_equal(nmt_filter_matches(&filter, directory), row->matches);
        assert_false(nmt_filter_matches(&filter, -1));
        nmt_filter_clear(&filter);
    }
}

int main(void)
{
    return RUN_TESTS(values_as_people_type_them);
}
