#include "source/bpf/registers.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "base/files.h"
#include "source/bpf/features.h"
#include "thread_state.h"
#include "threads.skel.h"

struct nmt_registers *nmt_registers_new(void)
{
    nmt_features_quieten_libbpf();
    return nmt_features_check_privilege(NULL) ? (struct nmt_registers *)threads_bpf__open_and_load()
                                              : NULL;
}

void nmt_registers_free(struct nmt_registers *registers)
{
    threads_bpf__destroy((struct threads_bpf *)registers);
}

GArray *nmt_registers_read(const struct nmt_registers *registers, pid_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct nmt_thread_state));
    union bpf_iter_link_info only = {.task.pid = (uint32_t)pid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only, .iter_info_len = sizeof(only));
    struct nmt_thread_state thread;

    if (!registers)
        return threads;
    int program = bpf_program__fd(((const struct threads_bpf *)registers)->progs.list_thread);
    NMT_AUTOCLOSE int link = bpf_link_create(program, 0, BPF_TRACE_ITER, &options);
    NMT_AUTOCLOSE int list = bpf_iter_create(link);
    while (read(list, &thread, sizeof(thread)) == sizeof(thread))
        g_array_append_val(threads, thread);
    return threads;
}
