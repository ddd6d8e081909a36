#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/session.h"

/* As env(1) has them. */
enum {
    EXIT_TRACER_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

static const struct nmt_syntax syntax = {
    "-- CMD [ARG...]",
    "Start a command and trace it from its first instruction. Needs root. The command keeps its "
    "input, output, signals and exit status, so the report goes to standard error or "
    "--report-file.",
    NMT_OPERANDS_COMMAND,
    NMT_OPTIONS_SERVICE | NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_TARGET |
        NMT_OPTIONS_TRACE | NMT_OPTIONS_LAUNCH | NMT_OPTIONS_CENSUS,
    .usage_status = EXIT_TRACER_FAILED};

static int await_child(const struct nmt_session *session)
{
    struct pollfd signals = {.fd = session->signals, .events = POLLIN};
    struct signalfd_siginfo signal;
    int status = 0;

    while (waitpid(session->child, &status, WNOHANG) == 0)
        if (poll(&signals, 1, -1) > 0 &&
            read(session->signals, &signal, sizeof(signal)) == sizeof(signal))
            nmt_session_pass_on(session, &signal);
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run(struct nmt_settings *settings)
{
    g_autoptr(GError) error = NULL;
    struct nmt_session session;
    struct nmt_launch launch;

    nmt_session_begin(&session, settings, true);
    struct nmt_launch_settings command = {settings->operands,
                                          settings->has_user ? &settings->user : NULL,
                                          session.original_mask, session.original_files};
    if (!nmt_launch_prepare(&command, &launch, &error))
        return nmt_say_error(error, EXIT_TRACER_FAILED);
    session.child = launch.pid;

    struct nmt_proc *proc = nmt_proc_open(launch.pid, &error);
    bool started = proc && nmt_session_start(&session, proc, &error);
    nmt_proc_unref(proc);
    if (!started) {
        nmt_launch_cancel(&launch);
        return nmt_say_error(error, EXIT_TRACER_FAILED);
    }
    if (!nmt_launch_release(&launch, settings->operands[0], &error)) {
        int failure = error->code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;

        nmt_session_abandon(&session);
        return nmt_say_error(error, error->code ? failure : EXIT_TRACER_FAILED);
    }
    nmt_session_announce(&session, launch.pid, settings->operands[0]);
    bool delivered = nmt_session_finish(&session, stderr);
    int status = await_child(&session);
    return delivered ? status : EXIT_TRACER_FAILED;
}

int nmt_command_run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    int status = nmt_settings_prepare(&settings, &error) ? run(&settings)
                                                         : nmt_say_error(error, EXIT_TRACER_FAILED);
    nmt_settings_clear(&settings);
    return status;
}
