#include "proc/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/files.h"

#define MAX_SMALL_FILE_BYTES (8 * NMT_MIB)
#define MAX_CMDLINE_BYTES 4096
#define PF_KTHREAD 0x00200000

char *nmt_proc_read(int directory, const char *name)
{
    return nmt_file_read(directory, name, MAX_SMALL_FILE_BYTES, NULL, NULL);
}

static uint64_t field_in_base(const char *text, const char *label, guint base)
{
    g_autofree char *line_start = g_strconcat("\n", label, NULL);
    const char *found = text ? strstr(text, line_start) : NULL;

    return found ? g_ascii_strtoull(found + strlen(line_start), NULL, base) : 0;
}

uint64_t nmt_proc_field(const char *text, const char *label)
{
    return field_in_base(text, label, 10);
}

uint64_t nmt_proc_signal_mask(const char *status, const char *label)
{
    return field_in_base(status, label, 16);
}

static int open_directory(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);

    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool is_kernel_thread(int directory)
{
    enum {
        FLAGS_AFTER_NAME = 7
    };
    g_autofree char *stat = nmt_proc_read(directory, "stat");
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", FLAGS_AFTER_NAME + 2);

    return g_strv_length(fields) > FLAGS_AFTER_NAME &&
           g_ascii_strtoull(fields[FLAGS_AFTER_NAME], NULL, 10) & PF_KTHREAD;
}

static bool check(const struct nmt_proc *proc, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    g_autofree char *status = nmt_proc_read(proc->directory, "status");
    pid_t leader = (pid_t)nmt_proc_field(status, "Tgid:");

    if (!self || g_ascii_strtoll(self, NULL, 10) != getpid())
        return nmt_fail(error, ENOENT,
                        "/proc is missing or belongs to another PID namespace; mount it afresh");
    if (!status)
        return nmt_fail(error, ESRCH, "no such process: %d", proc->pid);
    if (leader != proc->pid)
        return nmt_fail(error, EINVAL, "%d is a thread of process %d; give that PID", proc->pid,
                        leader);
    if (is_kernel_thread(proc->directory))
        return nmt_fail(error, EINVAL, "%d is a kernel thread, which has no user memory",
                        proc->pid);
    if (proc->pidfd < 0)
        return nmt_fail(error, EIO, "cannot open a pidfd for process %d", proc->pid);
    if (nmt_proc_has_exited(proc))
        return nmt_fail(error, ESRCH, "process %d has already exited", proc->pid);
    return true;
}

static struct nmt_proc *open_unchecked(pid_t pid)
{
    struct nmt_proc *proc = g_atomic_rc_box_new(struct nmt_proc);

    /* The pidfd comes first: if that process still lives afterwards, the directory is its own. */
    proc->pid = pid;
    proc->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    proc->directory = open_directory(pid);
    return proc;
}

struct nmt_proc *nmt_proc_pin(pid_t pid)
{
    struct nmt_proc *proc = open_unchecked(pid);

    if (proc->pidfd < 0 || proc->directory < 0 || nmt_proc_has_exited(proc))
        g_clear_pointer(&proc, nmt_proc_unref);
    return proc;
}

struct nmt_proc *nmt_proc_open(pid_t pid, GError **error)
{
    struct nmt_proc *proc = open_unchecked(pid);
    bool is_out_of_files = proc->directory < 0 && (errno == EMFILE || errno == ENFILE);
    if (is_out_of_files ? !nmt_fail_errno(error, "cannot open process %d", pid)
                        : !check(proc, error))
        g_clear_pointer(&proc, nmt_proc_unref);
    return proc;
}

struct nmt_proc *nmt_proc_ref(struct nmt_proc *proc)
{
    return g_atomic_rc_box_acquire(proc);
}

static void clear_proc(void *data)
{
    struct nmt_proc *proc = data;

    nmt_fd_close(&proc->pidfd);
    nmt_fd_close(&proc->directory);
}

void nmt_proc_unref(struct nmt_proc *proc)
{
    if (proc)
        g_atomic_rc_box_release_full(proc, clear_proc);
}

bool nmt_proc_has_exited(const struct nmt_proc *proc)
{
    struct pollfd exited = {.fd = proc->pidfd, .events = POLLIN};

    return poll(&exited, 1, 0) > 0;
}

GArray *nmt_proc_threads(const struct nmt_proc *proc)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    int fd = openat(proc->directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    if (!directory) {
        nmt_fd_close(&fd);
        return threads;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t tid = (pid_t)g_ascii_strtoll(entry->d_name, NULL, 10);

        if (tid)
            g_array_append_val(threads, tid);
    }
    closedir(directory);
    return threads;
}

static bool has_memory(const struct nmt_proc *proc, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("task/%d/statm", tid);
    g_autofree char *sizes = nmt_proc_read(proc->directory, path);

    return sizes && g_ascii_strtoull(sizes, NULL, 10);
}

pid_t nmt_proc_live_thread(const struct nmt_proc *proc, pid_t except)
{
    if (proc->pid != except && has_memory(proc, proc->pid))
        return proc->pid;

    g_autoptr(GArray) threads = nmt_proc_threads(proc);
    for (guint i = 0; i < threads->len; i++) {
        pid_t tid = g_array_index(threads, pid_t, i);

        if (tid != except && has_memory(proc, tid))
            return tid;
    }
    return 0;
}

int nmt_proc_open_view(const struct nmt_proc *proc)
{
    pid_t tid = nmt_proc_live_thread(proc, 0);

    if (tid == proc->pid)
        return fcntl(proc->directory, F_DUPFD_CLOEXEC, 0);
    /* Only /proc/TID has map_files; task/TID proves that the id was not reused meanwhile. */
    int view = tid ? open_directory(tid) : -1;
    if (view >= 0 && !has_memory(proc, tid))
        nmt_fd_close(&view);
    return view;
}

static uint64_t resident_in(int directory)
{
    g_autofree char *sizes = nmt_proc_read(directory, "statm");
    const char *second = sizes ? strchr(sizes, ' ') : NULL;

    return second ? g_ascii_strtoull(second, NULL, 10) * (uint64_t)getpagesize() : 0;
}

uint64_t nmt_proc_resident(const struct nmt_proc *proc)
{
    uint64_t resident = resident_in(proc->directory);
    NMT_AUTOCLOSE int view = resident ? -1 : nmt_proc_open_view(proc);

    return resident ? resident : resident_in(view);
}

char *nmt_proc_comm(const struct nmt_proc *proc)
{
    char *comm = nmt_proc_read(proc->directory, "comm");

    if (comm && *comm)
        comm[strlen(comm) - 1] = '\0';
    return comm ? comm : g_strdup("");
}

char *nmt_proc_cmdline(const struct nmt_proc *proc)
{
    NMT_AUTOCLOSE int view = nmt_proc_open_view(proc);
    NMT_AUTOCLOSE int fd = openat(view, "cmdline", O_RDONLY | O_CLOEXEC);
    char text[MAX_CMDLINE_BYTES];
    ssize_t length = read(fd, text, sizeof(text));

    for (ssize_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = ' ';
    return g_strchomp(g_strndup(text, length < 0 ? 0 : (size_t)length));
}

int nmt_proc_open_mapped_file(int view, uint64_t start, uint64_t end)
{
    g_autofree char *path = g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);

    return nmt_file_open_regular(view, path);
}

uint64_t nmt_proc_anonymous(const struct nmt_proc *proc)
{
    g_autofree char *statm = nmt_proc_read(proc->directory, "statm");
    char *next = statm ? strchr(statm, ' ') : NULL;
    uint64_t resident = next ? g_ascii_strtoull(next, &next, 10) : 0;

    return next ? nmt_excess(resident, g_ascii_strtoull(next, NULL, 10)) * NMT_PAGE_SIZE : 0;
}
