#include "cli/job_control.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

static int open_terminal(void)
{
    return open("/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

bool nmt_job_has_stopped_alone(pid_t command)
{
    siginfo_t stop = {0};
    pid_t group = getpgid(command);

    if (group == getpgrp() || getsid(command) != getsid(0) ||
        waitid(P_PID, (id_t)command, &stop, WSTOPPED | WNOHANG | WNOWAIT) != 0 || !stop.si_pid)
        return false;
    NMT_AUTOCLOSE int terminal = open_terminal();
    return tcgetpgrp(terminal) == group || stop.si_status == SIGTTIN || stop.si_status == SIGTTOU;
}

void nmt_job_stop_with(pid_t command)
{
    NMT_AUTOCLOSE int terminal = open_terminal();
    pid_t group = getpgid(command);

    raise(SIGSTOP);
    if (group <= 0)
        return;
    if (tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, group);
    killpg(group, SIGCONT);
}
