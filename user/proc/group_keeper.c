#include "proc/group_keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/proc.h"

static pid_t parent_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = nmt_proc_read(AT_FDCWD, path);

    return (pid_t)nmt_proc_field(status, "PPid:");
}

static bool has_shell(void)
{
    pid_t ancestor = getppid();

    while (ancestor && getpgid(ancestor) == getpgrp())
        ancestor = parent_of(ancestor);
    return ancestor && getsid(ancestor) == getsid(0);
}

pid_t nmt_group_keeper_start(void)
{
    pid_t parent = getpid();
    pid_t keeper = has_shell() ? fork() : -1;

    if (keeper != 0)
        return keeper;
    close_range(0, ~0U, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent)
        pause();
    _exit(0);
}

void nmt_group_keeper_end(pid_t keeper)
{
    if (keeper <= 0)
        return;
    /* Its exit could orphan the group in turn, but the kernel sends nothing when it only leaves. */
    setpgid(keeper, keeper);
    kill(keeper, SIGKILL);
    waitpid(keeper, NULL, 0);
}
