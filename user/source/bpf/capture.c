#include "source/bpf/capture.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "source/bpf/features.h"
#include "source/bpf/uprobe_multi.h"

#include "nmtrace.skel.h"

enum mapping_hooks {
    HOOKS_NONE,
    HOOKS_FEXIT,
    HOOKS_TRACEPOINTS
};

struct nmt_capture {
    struct nmtrace_bpf *bpf;
    struct nmt_ring *ring;
    GPtrArray *links; /* of the hooks */
    struct nmt_links *uprobe_links;
    enum mapping_hooks hooks;
    bool multi;
};

static bool is_fault_program(const struct nmtrace_bpf *bpf, const struct bpf_program *program)
{
    return program == bpf->progs.user_fault || program == bpf->progs.kernel_fault;
}

static bool is_wanted(const struct nmt_capture *capture, const struct nmt_capture_options *options,
                      const struct bpf_program *program)
{
    const struct nmtrace_bpf *bpf = capture->bpf;
    const char *section = bpf_program__section_name(program);

    if (strstr(section, NMT_SYSCALL_PREFIX))
        return capture->hooks == HOOKS_FEXIT && (options->faults || !strstr(section, "mlock"));
    if (program == bpf->progs.any_syscall_enter || program == bpf->progs.any_syscall_exit)
        return capture->hooks == HOOKS_TRACEPOINTS;
    if (program == bpf->progs.multi_entry || program == bpf->progs.multi_return)
        return capture->multi;
    if (program == bpf->progs.child_starts)
        return options->holds_children;
    return options->faults || !is_fault_program(bpf, program);
}

static void configure(struct nmt_capture *capture, const struct nmt_capture_options *options)
{
    struct nmtrace_bpf *bpf = capture->bpf;
    struct bpf_program *program;

    bpf->rodata->pid_namespace = nmt_features_pid_namespace();
    bpf->rodata->tracer_pid = (uint32_t)getpid();
    bpf->rodata->stack_bytes = options->stack_bytes;
    bpf->rodata->ring_bytes = options->ring_bytes;
    bpf->rodata->use_memo = options->memo;
    bpf->rodata->samples_in_bursts = options->bursts;
    bpf->rodata->follow = options->follow;
    bpf->rodata->holds_children = options->holds_children;
    bpf->rodata->cpu_count = (uint32_t)MAX(libbpf_num_possible_cpus(), 1);
    bpf->rodata->other_execs = options->other_execs;
    bpf_map__set_max_entries(bpf->maps.ring, options->ring_bytes);
    bpf_program__set_expected_attach_type(bpf->progs.multi_entry, NMT_ATTACH_UPROBE_MULTI);
    bpf_program__set_expected_attach_type(bpf->progs.multi_return, NMT_ATTACH_UPROBE_MULTI);
    bpf_object__for_each_program(program, bpf->obj)
        bpf_program__set_autoload(program, is_wanted(capture, options, program));
}

static bool attach_hooks(struct nmt_capture *capture, bool faults, GError **error)
{
    struct bpf_program *program;

    bpf_object__for_each_program(program, capture->bpf->obj)
    {
        if (!bpf_program__autoload(program) ||
            bpf_program__type(program) != BPF_PROG_TYPE_TRACING ||
            program == capture->bpf->progs.survey_thread ||
            is_fault_program(capture->bpf, program) != faults)
            continue;
        struct bpf_link *link = bpf_program__attach_trace(program);
        if (!link)
            return nmt_fail_errno(error, "cannot attach to %s", bpf_program__section_name(program));
        g_ptr_array_add(capture->links, link);
    }
    return true;
}

static void unload(struct nmt_capture *capture)
{
    g_ptr_array_set_size(capture->links, 0);
    g_clear_pointer(&capture->bpf, nmtrace_bpf__destroy);
}

static bool load(struct nmt_capture *capture, const struct nmt_capture_options *options,
                 enum mapping_hooks hooks, GError **error)
{
    unload(capture);
    capture->hooks = hooks;
    capture->bpf = nmtrace_bpf__open();
    if (!capture->bpf)
        return nmt_fail_errno(error, "cannot open the BPF programs");
    configure(capture, options);
    if (nmtrace_bpf__load(capture->bpf) != 0)
        return nmt_fail_errno(error, "cannot load the BPF programs%s",
                              errno == EMFILE || errno == ENFILE || errno == ENOMEM
                                  ? ""
                                  : ", which need Linux 6.1 or later (G_MESSAGES_DEBUG=all shows "
                                    "the verifier's log)");
    return attach_hooks(capture, false, error);
}

static void destroy_link(void *link)
{
    bpf_link__destroy(link);
}

struct nmt_capture *nmt_capture_new(const struct nmt_capture_options *options, GError **error)
{
    nmt_features_quieten_libbpf();
    if (!nmt_features_check_open_files(error) || !nmt_features_check_privilege(error) ||
        !nmt_features_check_btf(error))
        return NULL;

    struct nmt_capture *capture = g_new(struct nmt_capture, 1);
    *capture = (struct nmt_capture){.links = g_ptr_array_new_with_free_func(destroy_link),
                                    .multi = !options->perf_uprobes && nmt_features_uprobe_multi()};
    /* fexit costs other processes least, but some kernels refuse it. */
    bool loaded = (options->kernel_mappings && !nmt_features_fexit_can_deadlock() &&
                   load(capture, options, HOOKS_FEXIT, NULL)) ||
                  load(capture, options,
                       options->kernel_mappings && !options->avoids_tracepoints ? HOOKS_TRACEPOINTS
                                                                                : HOOKS_NONE,
                       error);
    if (loaded)
        capture->ring = nmt_ring_open(bpf_map__fd(capture->bpf->maps.ring),
                                      &capture->bpf->bss->consumer_asleep, error);
    if (!capture->ring)
        g_clear_pointer(&capture, nmt_capture_free);
    else
        capture->uprobe_links = nmt_links_new(&capture->bpf->bss->guard);
    return capture;
}

void nmt_capture_free(struct nmt_capture *capture)
{
    if (!capture)
        return;
    nmt_capture_remove_probes(capture);
    nmt_ring_free(capture->ring);
    unload(capture);
    g_ptr_array_unref(capture->links);
    g_free(capture);
}

const char *nmt_capture_mapping_hooks(const struct nmt_capture *capture)
{
    static const char *const names[] = {NULL, "fexit", "tracepoints"};

    return names[capture->hooks];
}

bool nmt_capture_add_process(struct nmt_capture *capture, pid_t pid, bool held, GError **error)
{
    struct nmt_traced_process process = {
        .memo_root = __atomic_add_fetch(&capture->bpf->bss->last_memo_root, 1, __ATOMIC_SEQ_CST),
        .dormant = held};

    if (held)
        __atomic_store_n(&capture->bpf->bss->guard.own_child, (uint32_t)pid, __ATOMIC_SEQ_CST);
    return bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.processes), &pid, &process,
                               BPF_ANY) == 0 ||
           nmt_fail_errno(error, "cannot start tracing process %d", pid);
}

static struct nmt_traced_process process_state(const struct nmt_capture *capture, pid_t pid)
{
    struct nmt_traced_process process = {0};

    bpf_map_lookup_elem(bpf_map__fd(capture->bpf->maps.processes), &pid, &process);
    return process;
}

static void forget_process(const struct nmt_capture *capture, pid_t pid)
{
    bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.walkers), &pid);
    bpf_map_delete_elem(bpf_map__fd(capture->bpf->maps.processes), &pid);
}

void nmt_capture_remove_process(struct nmt_capture *capture, pid_t pid)
{
    /* A live entry is that of a new child, which was given the same pid. */
    if (process_state(capture, pid).exited)
        forget_process(capture, pid);
}

void nmt_capture_drop_process(struct nmt_capture *capture, pid_t pid)
{
    forget_process(capture, pid);
    __atomic_add_fetch(&capture->bpf->data->generation, 1, __ATOMIC_SEQ_CST);
}

uint64_t nmt_capture_lost_events(const struct nmt_capture *capture, pid_t pid)
{
    return process_state(capture, pid).lost_events;
}

uint64_t nmt_capture_missed_hooks(const struct nmt_capture *capture)
{
    struct bpf_program *program;
    uint64_t misses = 0;

    bpf_object__for_each_program(program, capture->bpf->obj)
    {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof(info);

        /* The fault programs miss the faults of their own reads, which is as it should be. */
        if (bpf_program__autoload(program) && !is_fault_program(capture->bpf, program) &&
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
            misses += info.recursion_misses;
    }
    return misses;
}

uint32_t nmt_capture_untraced_children(const struct nmt_capture *capture)
{
    return capture->bpf->bss->untraced_children;
}

GArray *nmt_capture_processes(const struct nmt_capture *capture)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (pid_t pid = 0;
         pids->len < NMT_MAX_PROCESSES &&
         !bpf_map_get_next_key(bpf_map__fd(capture->bpf->maps.processes), &pid, &pid);)
        g_array_append_val(pids, pid);
    return pids;
}

struct nmt_holds nmt_capture_holds(const struct nmt_capture *capture)
{
    return (struct nmt_holds){bpf_map__fd(capture->bpf->maps.holds), &capture->bpf->bss->guard};
}

bool nmt_capture_has_probed(const struct nmt_capture *capture)
{
    struct nmt_probed_file_key first;

    return bpf_map_get_next_key(bpf_map__fd(capture->bpf->maps.probed_files), NULL, &first) == 0;
}

bool nmt_capture_returns_are_unsafe(const struct nmt_capture *capture, pid_t pid)
{
    union bpf_iter_link_info threads = {.task.pid = (uint32_t)pid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &threads,
                .iter_info_len = sizeof(threads));
    NMT_AUTOCLOSE int link = bpf_link_create(bpf_program__fd(capture->bpf->progs.survey_thread), 0,
                                             BPF_TRACE_ITER, &options);
    NMT_AUTOCLOSE int survey = bpf_iter_create(link);
    char unsafe;

    /* If it cannot be told, the safe answer is yes. */
    return read(survey, &unsafe, sizeof(unsafe)) != 0;
}

bool nmt_capture_sample_faults(struct nmt_capture *capture, GError **error)
{
    capture->bpf->bss->faults_sampled = true;
    return attach_hooks(capture, true, error);
}

void nmt_capture_stop_heap(struct nmt_capture *capture)
{
    __atomic_store_n(&capture->bpf->bss->heap_stopped, 1, __ATOMIC_SEQ_CST);
}

void nmt_capture_resume_heap(struct nmt_capture *capture)
{
    __atomic_store_n(&capture->bpf->bss->heap_stopped, 0, __ATOMIC_SEQ_CST);
}

volatile struct nmt_burst_state *nmt_capture_burst_state(const struct nmt_capture *capture)
{
    return &capture->bpf->bss->burst;
}

void nmt_capture_stop(struct nmt_capture *capture)
{
    __atomic_store_n(&capture->bpf->bss->guard.own_child, 0, __ATOMIC_SEQ_CST);
    __atomic_store_n(&capture->bpf->bss->stopped, 1, __ATOMIC_SEQ_CST);
}

void nmt_capture_cut(struct nmt_capture *capture)
{
    nmt_capture_stop(capture);
    nmt_links_cut(capture->uprobe_links);
}

void nmt_capture_remove_probes(struct nmt_capture *capture)
{
    g_clear_pointer(&capture->uprobe_links, nmt_links_free);
}

struct nmt_ring *nmt_capture_ring(const struct nmt_capture *capture)
{
    return capture->ring;
}

static int memo_map(const struct nmt_capture *capture)
{
    return bpf_map__fd(capture->bpf->maps.stack_memo);
}

static bool insert_memo_node(void *data, const struct nmt_memo_key *key,
                             const struct nmt_memo_node *node)
{
    return bpf_map_update_elem(memo_map(data), key, node, BPF_NOEXIST) == 0;
}

static void erase_memo_node(void *data, const struct nmt_memo_key *key)
{
    bpf_map_delete_elem(memo_map(data), key);
}

static struct nmt_traced_process tell_process_state(void *data, pid_t pid)
{
    const struct nmt_capture *capture = data;
    struct nmt_traced_process process = process_state(capture, pid);

    /* Once stopped, the probes no longer note what is freed. */
    if (__atomic_load_n(&capture->bpf->bss->stopped, __ATOMIC_SEQ_CST))
        process.methods_freed_at = UINT64_MAX;
    return process;
}

static void set_walker(void *data, pid_t pid, const struct nmt_walker *walker)
{
    const struct nmt_capture *capture = data;

    bpf_map_update_elem(bpf_map__fd(capture->bpf->maps.walkers), &pid, walker, BPF_ANY);
    __atomic_add_fetch(&capture->bpf->data->generation, 1, __ATOMIC_SEQ_CST);
}

struct nmt_memo_store nmt_capture_memo_store(struct nmt_capture *capture)
{
    return (struct nmt_memo_store){insert_memo_node, erase_memo_node, capture, tell_process_state,
                                   set_walker};
}

struct nmt_uprobe_programs nmt_capture_uprobe_programs(const struct nmt_capture *capture)
{
    const struct nmtrace_bpf *bpf = capture->bpf;

    return (struct nmt_uprobe_programs){.perf = {bpf->progs.perf_entry, bpf->progs.perf_return},
                                        .multi = {capture->multi ? bpf->progs.multi_entry : NULL,
                                                  capture->multi ? bpf->progs.multi_return : NULL},
                                        .links = capture->uprobe_links,
                                        .probed_files = bpf_map__fd(bpf->maps.probed_files)};
}
