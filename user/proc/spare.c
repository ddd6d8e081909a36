#include "proc/spare.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"
#include "proc/cgroup.h"
#include "proc/proc.h"

#define CGROUPS "/sys/fs/cgroup"

/* A cgroup fills up with page cache, which the kernel drops before it kills. */
static uint64_t droppable(const char *cgroup)
{
    g_autofree char *version_2 = g_build_filename(CGROUPS, cgroup, "memory.stat", NULL);
    g_autofree char *version_1 = g_build_filename(CGROUPS, "memory", cgroup, "memory.stat", NULL);
    g_autofree char *figures =
        nmt_proc_read(AT_FDCWD, access(version_2, R_OK) == 0 ? version_2 : version_1);

    return nmt_proc_field(figures, "inactive_file ");
}

uint64_t nmt_spare_memory(void)
{
    g_autofree char *host = nmt_proc_read(AT_FDCWD, "/proc/meminfo");
    g_autofree char *membership = nmt_proc_read(AT_FDCWD, "/proc/self/cgroup");
    struct nmt_cgroup cgroup = nmt_cgroup_read(CGROUPS, membership);
    g_autofree char *path = cgroup.path;
    uint64_t available = nmt_proc_field(host, "MemAvailable:") * NMT_KIB;

    return cgroup.limit ? MIN(available, nmt_excess(cgroup.limit + droppable(path), cgroup.usage))
                        : available;
}

void nmt_spare_others(void)
{
    NMT_AUTOCLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

    dprintf(fd, "1000");
}
