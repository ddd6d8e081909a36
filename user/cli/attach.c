#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/session.h"

static const struct nmt_syntax syntax = {
    "PID", "Trace a running process until Ctrl-C, --duration or its exit, then report. Needs root.",
    1,
    NMT_OPTIONS_REPORT | NMT_OPTIONS_VIEWS | NMT_OPTIONS_TARGET | NMT_OPTIONS_TRACE |
        NMT_OPTIONS_SERVICE | NMT_OPTIONS_CENSUS,
    .usage_status = NMT_EXIT_USAGE};

static int attach(struct nmt_settings *settings, struct nmt_proc *proc)
{
    g_autofree char *name = nmt_proc_comm(proc);
    g_autoptr(GError) error = NULL;
    struct nmt_session session;

    if (proc->pid == getpid()) {
        nmt_say("%d is nmtrace itself, which it cannot trace", proc->pid);
        return NMT_EXIT_FAILED;
    }
    nmt_session_begin(&session, settings, false);
    if (!nmt_session_start(&session, proc, &error))
        return nmt_say_error(error, NMT_EXIT_FAILED);
    nmt_session_announce(&session, proc->pid, name);
    return nmt_session_finish(&session, stdout) ? 0 : NMT_EXIT_FAILED;
}

int nmt_command_attach(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct nmt_settings settings;

    nmt_settings_parse(&settings, &syntax, argc, argv);
    pid_t pid = nmt_settings_pid(&settings);
    settings.trace.is_service = settings.trace.follow;
    struct nmt_proc *proc =
        nmt_settings_prepare(&settings, &error) ? nmt_proc_open(pid, &error) : NULL;
    int status = proc ? attach(&settings, proc) : nmt_say_error(error, NMT_EXIT_FAILED);
    nmt_proc_unref(proc);
    nmt_settings_clear(&settings);
    return status;
}
