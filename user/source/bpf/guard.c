#include "source/bpf/guard.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/threads.h"
#include "proc/group_keeper.h"
#include "proc/patches.h"
#include "proc/stops.h"
#include "source/bpf/leftovers.h"

#define POLL_MILLISECONDS 20
#define STOPPED_TRACER_PATIENCE (250 * NMT_MILLISECOND)
#define BUSY_TRACER_PATIENCE (10 * NMT_SECOND)
#define CENSUS_PATIENCE (120 * NMT_SECOND)
#define UNSAFE_RETURNS_PATIENCE (5 * NMT_SECOND)
#define PROCESS_LINGERS (1 * NMT_SECOND)
/* Its caller has to wait for it. */
#define THREAD_LINGERS (100 * NMT_MILLISECOND)
/* As much code as a call can span. */
#define MAX_REPAIR_BYTES (2 * NMT_GIB)
#define LAST_HOLDS_PATIENCE (2 * NMT_SECOND)

enum end {
    TRACER_END,
    GUARD_END
};

struct nmt_guard {
    struct nmt_capture *capture;
    struct nmt_holds holds;
    struct nmt_proc *tracer;
    int sockets[2];
    pid_t pid;
    GThread *thread;
};

/* The file's other segments are usually still mapped, and a program stays open while it runs. */
static int open_by_inode(int view, uint64_t inode)
{
    g_autoptr(GArray) vmas = nmt_maps_read(view, "maps", NULL);

    for (guint i = 0; vmas && i < vmas->len; i++) {
        const struct nmt_vma *vma = &g_array_index(vmas, struct nmt_vma, i);

        if (vma->inode == inode)
            return nmt_proc_open_mapped_file(view, vma->start, vma->end);
    }
    return nmt_file_open_regular(view, "exe");
}

static void repair_copy(const struct nmt_hold *hold, int memory)
{
    g_autofree char *path = g_strdup_printf("/proc/%u", hold->tid);
    NMT_AUTOCLOSE int view = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    NMT_AUTOCLOSE int file = open_by_inode(view, hold->inode);

    nmt_patches_undo_in_copy(memory, file, hold->offset, hold->start,
                             MIN(hold->end, hold->start + MAX_REPAIR_BYTES));
}

/* Only the tracer can take its return probes out, by changing them or by ending the trace. */
static void hurry_tracer(const struct nmt_guard *guard, uint64_t waited)
{
    if (waited > STOPPED_TRACER_PATIENCE && nmt_stops_is_stopped(guard->tracer->pid))
        kill(guard->tracer->pid, SIGCONT);
    if (waited > UNSAFE_RETURNS_PATIENCE)
        send(guard->sockets[GUARD_END], "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static bool may_end(const struct nmt_guard *guard, const struct nmt_open_hold *open)
{
    volatile struct nmt_guard_state *state = guard->holds.state;
    uint64_t waited = nmt_excess(nmt_clock_now(), open->since);

    if (open->hold.reason == NMT_HOLD_COPY)
        return true;
    if (open->hold.reason == NMT_HOLD_RETURNS) {
        if (!__atomic_load_n(&state->return_probes, __ATOMIC_SEQ_CST))
            return true;
        hurry_tracer(guard, waited);
        return false;
    }
    if (state->own_child &&
        waited < (state->holds_at_exit ? CENSUS_PATIENCE : BUSY_TRACER_PATIENCE) &&
        (waited < STOPPED_TRACER_PATIENCE || !nmt_stops_is_stopped(guard->tracer->pid)))
        return false;
    state->tracer_is_late = true;
    return true;
}

static void tend_holds(const struct nmt_guard *guard)
{
    g_autoptr(GArray) list = nmt_holds_any(guard->holds) ? nmt_holds_list(guard->holds) : NULL;

    for (guint i = 0; list && i < list->len; i++) {
        const struct nmt_open_hold *open = &g_array_index(list, struct nmt_open_hold, i);

        if (may_end(guard, open))
            nmt_holds_end(guard->holds, open->since,
                          open->hold.reason == NMT_HOLD_COPY ? repair_copy : NULL);
    }
}

static void end_last_holds(const struct nmt_guard *guard)
{
    uint64_t deadline = nmt_clock_now() + LAST_HOLDS_PATIENCE;

    __atomic_store_n(&guard->holds.state->guarded, false, __ATOMIC_SEQ_CST);
    while (nmt_holds_any(guard->holds) && nmt_clock_now() < deadline) {
        tend_holds(guard);
        poll(NULL, 0, 1);
    }
}

static void remove_leftovers(const struct nmt_guard *guard)
{
    struct nmt_uprobe_programs programs = nmt_capture_uprobe_programs(guard->capture);
    g_autoptr(GArray) pids = nmt_capture_processes(guard->capture);

    programs.links = nmt_links_new(guard->holds.state);
    for (guint i = 0; i < pids->len; i++) {
        struct nmt_proc *proc = nmt_proc_open(g_array_index(pids, pid_t, i), NULL);

        if (proc)
            nmt_leftovers_remove(programs, proc);
        nmt_proc_unref(proc);
        tend_holds(guard);
    }
    nmt_links_free(programs.links);
}

/* Returns when the tracer says that its probes are gone, or when all of its threads have exited. */
static void watch_tracer(const struct nmt_guard *guard)
{
    struct pollfd sources[] = {{.fd = guard->sockets[GUARD_END], .events = POLLIN},
                               {.fd = guard->tracer->pidfd, .events = POLLIN}};
    char farewell;

    while (!sources[1].revents) {
        tend_holds(guard);
        poll(sources, G_N_ELEMENTS(sources), POLL_MILLISECONDS);
        if (sources[0].revents && read(sources[0].fd, &farewell, 1) == 1)
            return;
        if (sources[0].revents)
            sources[0].fd = -1;
    }
}

static void keep_watch(const struct nmt_guard *guard, uint64_t lingering)
{
    watch_tracer(guard);
    nmt_capture_stop(guard->capture);
    if (guard->holds.state->links_changing)
        remove_leftovers(guard);
    guard->holds.state->return_probes = 0;
    for (uint64_t until = nmt_clock_now() + lingering;
         nmt_capture_has_probed(guard->capture) && nmt_clock_now() < until;
         poll(NULL, 0, POLL_MILLISECONDS))
        tend_holds(guard);
    end_last_holds(guard);
}

static void *run_thread(void *guard)
{
    keep_watch(guard, THREAD_LINGERS);
    return NULL;
}

/* Pipes, ports and terminals must close when the tracer ends. BPF's hooks and maps must not. */
static void close_other_files(const struct nmt_guard *guard)
{
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(int));
    GDir *listing = g_dir_open("/proc/self/fd", 0, NULL);

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename("/proc/self/fd", name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        int fd = (int)g_ascii_strtoll(name, NULL, 10);

        if (!(target && g_str_has_prefix(target, "anon_inode:bpf")) &&
            fd != guard->sockets[GUARD_END] && fd != guard->tracer->pidfd)
            g_array_append_val(others, fd);
    }
    g_clear_pointer(&listing, g_dir_close);
    for (guint i = 0; i < others->len; i++)
        close(g_array_index(others, int, i));
}

G_GNUC_NORETURN static void run_process(const struct nmt_guard *guard, bool keeps_process_group)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "nmt-guard");
    close_other_files(guard);
    pid_t keeper = keeps_process_group ? nmt_group_keeper_start() : -1;
    /* What stops or kills the tracer's job must spare the guard. */
    setpgid(0, 0);
    send(guard->sockets[GUARD_END], "", 1, MSG_NOSIGNAL);
    keep_watch(guard, PROCESS_LINGERS);
    nmt_group_keeper_end(keeper);
    _exit(0);
}

static bool start_process(struct nmt_guard *guard, bool keeps_process_group, GError **error)
{
    char ready;

    guard->pid = fork();
    if (guard->pid == 0)
        run_process(guard, keeps_process_group);
    nmt_fd_close(&guard->sockets[GUARD_END]);
    return (guard->pid > 0 &&
            TEMP_FAILURE_RETRY(read(guard->sockets[TRACER_END], &ready, 1)) == 1) ||
           nmt_fail_errno(error, "cannot start the guard process");
}

static bool start(struct nmt_guard *guard, struct nmt_guard_options options, GError **error)
{
    guard->tracer = nmt_proc_open(getpid(), error);
    if (!guard->tracer)
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, guard->sockets) != 0)
        return nmt_fail_errno(error, "cannot make a socket pair");
    guard->holds.state->guarded = true;
    if (options.is_process)
        return start_process(guard, options.keeps_process_group, error);
    guard->thread = nmt_thread_start("guard", run_thread, guard, error);
    return guard->thread;
}

struct nmt_guard *nmt_guard_start(struct nmt_capture *capture, struct nmt_guard_options options,
                                  GError **error)
{
    struct nmt_guard *guard = g_new(struct nmt_guard, 1);

    *guard = (struct nmt_guard){capture, nmt_capture_holds(capture), .sockets = {-1, -1}};
    if (!start(guard, options, error))
        g_clear_pointer(&guard, nmt_guard_free);
    return guard;
}

int nmt_guard_alarm(const struct nmt_guard *guard)
{
    return guard->sockets[TRACER_END];
}

pid_t nmt_guard_pid(const struct nmt_guard *guard)
{
    return guard->pid;
}

void nmt_guard_free(struct nmt_guard *guard)
{
    if (!guard)
        return;
    if (send(guard->sockets[TRACER_END], "", 1, MSG_NOSIGNAL) != 1)
        end_last_holds(guard);
    if (guard->thread)
        g_thread_join(guard->thread);
    nmt_fd_close(&guard->sockets[TRACER_END]);
    nmt_fd_close(&guard->sockets[GUARD_END]);
    nmt_proc_unref(guard->tracer);
    g_free(guard);
}
