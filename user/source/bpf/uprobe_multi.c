#include "source/bpf/uprobe_multi.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

struct link_request {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, return_probes, pid, padding;
};

int nmt_uprobe_multi_link(int program, const char *path, const uint64_t *offsets,
                          const uint64_t *cookies, uint32_t count, bool return_probes, pid_t pid)
{
    struct link_request request = {.program = (uint32_t)program,
                                   .attach_type = NMT_ATTACH_UPROBE_MULTI,
                                   .path = (uintptr_t)path,
                                   .offsets = (uintptr_t)offsets,
                                   .cookies = (uintptr_t)cookies,
                                   .count = count,
                                   .return_probes = return_probes,
                                   .pid = pid == NMT_EVERY_PROCESS ? 0 : (uint32_t)pid};

    if (!pid) {
        errno = ESRCH;
        return -1;
    }
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}
