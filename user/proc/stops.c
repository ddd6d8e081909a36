#include "proc/stops.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>

#include "base/clock.h"
#include "proc/proc.h"

#define STOP_POLL_MICROSECONDS 50

static char *read_status(pid_t thread)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", thread);

    return nmt_proc_read(AT_FDCWD, path);
}

static bool shows_stop(const char *status)
{
    return status && (strstr(status, "\nState:\tT") || strstr(status, "\nState:\tt"));
}

bool nmt_stops_is_stopped(pid_t thread)
{
    g_autofree char *status = read_status(thread);

    return shows_stop(status);
}

bool nmt_stops_await(pid_t thread, uint64_t deadline)
{
    /* One look can miss a signal that turns into the stop as the file is being written. */
    for (int look = 0; look < 2 || nmt_clock_now() < deadline; look++) {
        g_autofree char *status = read_status(thread);

        if (shows_stop(status) || nmt_proc_signal_mask(status, "SigPnd:") >> (SIGSTOP - 1) & 1)
            return true;
        /* Out of descriptors we cannot tell, and must not leave it stopped. */
        if (!status)
            return kill(thread, 0) == 0;
        if (strstr(status, "\nState:\tZ"))
            break;
        g_usleep(STOP_POLL_MICROSECONDS);
    }
    return false;
}

void nmt_stops_continue(pid_t pid)
{
    static const int stops[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
    g_autofree char *status = read_status(pid);
    uint64_t pending = nmt_proc_signal_mask(status, "ShdPnd:");

    kill(pid, SIGCONT);
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
        if (pending >> (stops[i] - 1) & 1)
            kill(pid, stops[i]);
}

int nmt_stops_take_turn(pid_t pid, uint64_t deadline)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    while (flock(directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           nmt_clock_now() < deadline)
        g_usleep(STOP_POLL_MICROSECONDS);
    return directory;
}
