#include "source/bpf/features.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "machine.h"
#include "source/bpf/uprobe_multi.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
/* The programs, maps and hooks alone take about 50. */
#define MIN_OPEN_FILES 64
#define INITIAL_PID_NAMESPACE 0xeffffffcU
#define INITIAL_CGROUP_NAMESPACE 0xeffffffbU
#define SYS_URETPROBE 335
#define FILTERED_ERRNO EDOM

enum trial {
    TRIAL_REACHED_KERNEL,
    TRIAL_FILTERED,
    TRIAL_NO_SUCH_CALL
};

static int load_empty_program(enum bpf_attach_type attach_type)
{
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                    {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, G_N_ELEMENTS(code), &options);
}

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct capabilities[2] = {0};

    syscall(SYS_capget, &header, capabilities);
    return capabilities[0].effective & 1U << capability;
}

bool nmt_features_may_signal_any_process(void)
{
    return has_capability(CAP_KILL);
}

bool nmt_features_check_privilege(GError **error)
{
    if (!has_capability(CAP_SYS_ADMIN))
        return nmt_fail(error, EPERM,
                        "tracing needs root privilege (CAP_SYS_ADMIN): run it with sudo, or in a "
                        "privileged container");
    NMT_AUTOCLOSE int program = load_empty_program(0);
    return program >= 0 ||
           nmt_fail_errno(
               error,
               "the kernel refuses to load BPF, as under lockdown, seccomp or a user namespace");
}

bool nmt_features_check_open_files(GError **error)
{
    struct rlimit files;

    return getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= MIN_OPEN_FILES ||
           nmt_fail(error, EMFILE, "tracing needs at least %d open files, and ulimit -n is %lu",
                    MIN_OPEN_FILES, files.rlim_cur);
}

bool nmt_features_check_btf(GError **error)
{
    NMT_AUTOCLOSE int fd = open(BTF_PATH, O_RDONLY | O_CLOEXEC);
    char first;

    return read(fd, &first, 1) == 1 ||
           nmt_fail(error, ENOENT,
                    "the kernel has no BTF at " BTF_PATH
                    ": it needs CONFIG_DEBUG_INFO_BTF=y, and /sys mounted");
}

bool nmt_features_check_uprobes(GError **error)
{
    return access("/sys/bus/event_source/devices/uprobe/type", F_OK) == 0 ||
           nmt_fail(error, ENOENT, "the kernel has no uprobes: it needs CONFIG_UPROBE_EVENTS=y");
}

/* Both attempts fail before any probe exists, since "/" is no regular file. */
bool nmt_features_uprobe_multi(void)
{
    NMT_AUTOCLOSE int program = load_empty_program(NMT_ATTACH_UPROBE_MULTI);
    uint64_t offset = 0;

    if (nmt_uprobe_multi_link(program, "/", &offset, NULL, 1, false, getpid()) >= 0 ||
        program < 0 || errno != EBADF)
        return false;
    /* The fix that made the filter cover all threads also began to refuse negative pids. */
    return nmt_uprobe_multi_link(program, "/", &offset, NULL, 1, false, INT32_MIN) < 0 &&
           errno == EINVAL;
}

/* For what cannot be tried: it would take a process losing its first thread, or a deadlock. */
static bool kernel_is_at_least(const char *version)
{
    struct utsname system;

    return uname(&system) == 0 && strverscmp(system.release, version) >= 0;
}

bool nmt_features_multi_outlives_first_thread(void)
{
    return kernel_is_at_least("6.12");
}

uint32_t nmt_features_pid_namespace(void)
{
    struct stat namespace;

    return stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != INITIAL_PID_NAMESPACE
               ? (uint32_t) namespace.st_ino
               : 0;
}

bool nmt_features_in_cgroup_namespace(void)
{
    struct stat namespace;

    return stat("/proc/self/ns/cgroup", &namespace) == 0 &&
           namespace.st_ino != INITIAL_CGROUP_NAMESPACE;
}

bool nmt_features_fexit_can_deadlock(void)
{
    return nmt_features_pid_namespace() && !kernel_is_at_least("6.9");
}

static void on_illegal_call(G_GNUC_UNUSED int signal)
{
    _exit(TRIAL_REACHED_KERNEL);
}

/* Outside a probe's trampoline, the kernel answers this call with SIGILL. */
G_GNUC_NORETURN static void try_uretprobe_call(bool filtered)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_URETPROBE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | FILTERED_ERRNO),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {G_N_ELEMENTS(rules), rules};
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGILL, on_illegal_call);
    if (filtered && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
                     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0))
        _exit(TRIAL_FILTERED);
    syscall(SYS_URETPROBE);
    _exit(errno == ENOSYS ? TRIAL_NO_SUCH_CALL : TRIAL_FILTERED);
}

static enum trial trial_in_child(bool filtered)
{
    int status;
    /* With no exit signal, a program that has libnmtrace in it neither sees nor reaps the child. */
    pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);

    if (child == 0)
        try_uretprobe_call(filtered);
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) != child ||
        !WIFEXITED(status))
        return TRIAL_FILTERED;
    return WEXITSTATUS(status);
}

bool nmt_features_seccomp_breaks_return_probes(void)
{
    return trial_in_child(true) != TRIAL_REACHED_KERNEL &&
           trial_in_child(false) != TRIAL_NO_SUCH_CALL;
}

bool nmt_features_shadow_stacks(void)
{
    g_autofree char *processors = NULL;

    return g_file_get_contents("/proc/cpuinfo", &processors, NULL, NULL) &&
           strstr(processors, NMT_CPUINFO_SHADOW_STACKS);
}

/* The system call for return probes was added to fix that. */
bool nmt_features_shadow_stacks_break_return_probes(void)
{
    return trial_in_child(false) == TRIAL_NO_SUCH_CALL;
}

static int print_libbpf_warning(enum libbpf_print_level level, const char *format,
                                va_list arguments) G_GNUC_PRINTF(2, 0);

static int print_libbpf_warning(enum libbpf_print_level level, const char *format,
                                va_list arguments)
{
    if (level == LIBBPF_WARN)
        g_logv("libbpf", G_LOG_LEVEL_DEBUG, format, arguments);
    return 0;
}

void nmt_features_quieten_libbpf(void)
{
    libbpf_set_print(print_libbpf_warning);
}
